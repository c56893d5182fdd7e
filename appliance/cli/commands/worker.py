from contextlib import ExitStack
from functools import partial
from typing import Annotated

import typer

from appliance.cli.options import Config, ServiceModelDir
from appliance.cli.settings import read_settings
from appliance.detector import Detector
from appliance.model.folder import load_model
from appliance.service.attack_recordings import AttackRecordings
from appliance.service.network import listening_on
from appliance.service.pairings import Pairings
from appliance.service.ports import bound
from appliance.service.process import Stop, supervised
from appliance.service.reporter import Reporter
from appliance.service.stages import Stages
from appliance.service.state_store import StateStore, places_for
from appliance.service.worker import Worker
from appliance.wire.network import Address
from appliance.wire.sockets import RunDir


def worker(
    model: ServiceModelDir = None,
    listen: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Also serve paired stages on other machines, encrypted."),
    ] = None,
    config: Config = None,
) -> None:
    """Judge the frames that capture processes publish, and answer requests."""
    stop, settings, run_dir = Stop.on_signals(), read_settings(config), RunDir.find()
    starts_with = partial(settings.model_in_service, model)
    listen = settings.worker.listen if listen is None else listen
    address = None if listen is None or supervised() else Address.parse(listen)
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
        stages = None
        if address:
            stages = Stages(stack.enter_context(listening_on(address, Pairings.find())), reporter)
        Worker(detector, ports, reporter, store, starts_with, max_age, stages).run(stop)
