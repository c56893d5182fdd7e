import time

import pytest


@pytest.fixture(autouse=True)
def zone():
    """Sets the site's time zone, which is UTC at first."""
    with pytest.MonkeyPatch.context() as patch:

        def set_zone(name):
            patch.setenv("TZ", name)
            time.tzset()

        set_zone("UTC")
        yield set_zone
    time.tzset()


@pytest.fixture
def report(cli, tmp_path):
    """The JSON of a report on some lines."""

    def run(lines, *flags):
        (tmp_path / "worker.log").write_text("".join(getattr(lines, "lines", lines)))
        return cli("report", tmp_path / "worker.log", "--json", *flags)[0]

    return run
