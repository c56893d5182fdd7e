"""Fills a page's template. Every value is escaped."""

from datetime import datetime
from importlib import metadata

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from appliance.core.terminal import plain


def fill(package: str, template: str, **values: object) -> str:
    """The `template` is in the `package`'s folder `pages`, and may extend `page.html`."""
    pages = Environment(
        loader=ChoiceLoader([PackageLoader(package, "pages"), PackageLoader("appliance", "pages")]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=plain,  # a control code in a name could turn the text beside it round
    )
    made = f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}, by irispad {metadata.version('irispad')}"
    return pages.get_template(template).render(made=made, **values)
