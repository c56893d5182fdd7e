from appliance.cli.display.output import out
from appliance.cli.options import Config
from appliance.cli.settings import read_service_settings
from appliance.core.terminal import plain, progress_bar
from appliance.model.folder import load_model


def prepare_engine(config: Config = None) -> None:
    """Build the engine that the worker will need, if it needs one and has none. A unit runs this at boot."""
    from appliance.deployment.engines import ensure_engine

    settings = read_service_settings(config)
    model = load_model(settings.model_in_service(None))
    with progress_bar() as progress:
        out.print(plain(ensure_engine(model, settings.runtime, progress)))
