from appliance.cli.options import Config, ModelDir
from appliance.cli.settings import read_settings
from appliance.decision.judge import Judge
from appliance.service.process import stop_event
from appliance.service.worker import serve
from appliance.wire.sockets import RunDir


def worker(model: ModelDir = None, config: Config = None) -> None:
    """Judge the frames that capture processes publish, and answer requests."""
    stop = stop_event()
    settings = read_settings(config)
    with Judge(settings.load_model(model), settings.runtime) as judge:
        serve(judge, RunDir.find(), stop, settings.worker.max_age_ms / 1000)
