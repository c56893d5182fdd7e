from contextlib import ExitStack
from functools import partial

from appliance.cli.options import Config, ServiceModelDir
from appliance.cli.settings import read_settings
from appliance.detector import Detector
from appliance.model.folder import load_model
from appliance.service.attack_recordings import AttackRecordings
from appliance.service.ports import bound
from appliance.service.process import Stop, supervised
from appliance.service.reporter import Reporter
from appliance.service.state_store import StateStore, places_for
from appliance.service.worker import Worker
from appliance.wire.sockets import RunDir


def worker(model: ServiceModelDir = None, config: Config = None) -> None:
    """Judge the frames that capture processes publish, and answer requests."""
    stop, settings, run_dir = Stop.on_signals(), read_settings(config), RunDir.find()
    starts_with = partial(settings.model_in_service, model)
    with ExitStack() as stack:
        detector = stack.enter_context(
            Detector(load_model(starts_with()), settings.runtime, settings.lockout)
        )
        sizes = detector.model.fitted_on.frame_sizes if detector.model.fitted_on else ()
        largest = max((width * height for width, height in sizes), default=0)
        ports, metrics = stack.enter_context(bound(run_dir, largest)), None
        if settings.metrics.port and not supervised():  # a private worker must not take the service's port
            from appliance.service.metrics import Metrics

            metrics = stack.enter_context(Metrics().served(settings.metrics.address, settings.metrics.port))
        store = StateStore(detector.door, [] if supervised() else places_for(run_dir))
        recordings = None
        if settings.evidence.seconds and not supervised():
            recordings = AttackRecordings(settings.evidence, lambda: detector.model.presentation)
            stack.callback(recordings.close)
        reporter, max_age = Reporter(metrics, recordings), settings.worker.max_age_ms / 1000
        Worker(detector, ports, reporter, store, starts_with, max_age).run(stop)
