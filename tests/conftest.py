import json
import os
import signal
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import settings

import appliance.cli  # noqa: F401  (it configures OpenCV and OpenBLAS, which must not load first)

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # the fake GPU loads ONNX Runtime by itself
for number in (signal.SIGHUP, signal.SIGINT):  # nohup and `&` ignore them, which children must not inherit
    if signal.getsignal(number) is signal.SIG_IGN:
        signal.signal(number, lambda *_: None)
pytest.register_assert_rewrite("tests.support")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def samples():
    if not os.environ.get("IRISPAD_SAMPLES"):
        pytest.skip("IRISPAD_SAMPLES does not name the folder of real samples")
    return Path(os.environ["IRISPAD_SAMPLES"]).resolve()


@pytest.fixture(scope="session")
def door_model_dir(tmp_path_factory):
    """Commissioned on five simulated people. It asks for life, as every model does by default."""
    from appliance.learning.commissioning.data import Subject
    from appliance.learning.commissioning.fit import commission
    from appliance.model.folder import load_model, save_model
    from appliance.simulation.clips import volunteer

    folder = tmp_path_factory.mktemp("commissioned") / "model"
    save_model(commission([Subject(str(n), volunteer(0, n, 3)) for n in range(5)], load_model())[0], folder)
    return folder


@pytest.fixture(scope="session")
def model_dir(door_model_dir, tmp_path_factory):
    """The same with the life cue off, so that a test of anything else gets a still in at its sixth frame."""
    from appliance.model.folder import load_model, save_model
    from appliance.model.manifest import PresentationRule

    folder = tmp_path_factory.mktemp("stills") / "model"
    rule = PresentationRule(needs_life=False, frames_needed=6)
    save_model(replace(load_model(door_model_dir), presentation=rule), folder)
    return folder


@pytest.fixture(scope="session")
def model(model_dir):
    from appliance.model.folder import load_model

    return load_model(model_dir)


@pytest.fixture(scope="session")
def blinks_model(samples, tmp_path_factory):
    from tests.support import irispad

    folder = tmp_path_factory.mktemp("blinks") / "model"
    result = irispad("commission", samples / "clips/three_blinks.mp4", "--allow-thin", "--out", folder)
    assert result.returncode == 0, result.stderr
    return folder


@pytest.fixture(autouse=True)
def state(monkeypatch, tmp_path_factory):
    """No test may change the model of the appliance that it runs on."""
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("IRISPAD_STATE_DIR", str(folder))
    monkeypatch.setenv("XDG_STATE_HOME", str(folder / "own"))
    return folder


@pytest.fixture
def run_dir(monkeypatch):
    """Not under tmp_path, which is too long for a socket."""
    from appliance.wire.sockets import RunDir

    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("IRISPAD_RUN_DIR", folder)
        yield RunDir.find()


@pytest.fixture
def cli(capfd):
    """Runs a command in this process, which saves a second, and returns its JSON lines. Errors are raised."""
    from appliance.cli.main import build_app

    def run(*arguments, status=0):
        capfd.readouterr()
        app = build_app(arguments[0])
        assert (app([*map(str, arguments)], standalone_mode=False) or 0) == status
        printed = capfd.readouterr().out
        return [json.loads(line) for line in printed.splitlines()] if "--json" in arguments else printed

    return run


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    """Eight simulated people, with three live stills and three attacks each. Two are for testing."""
    import numpy as np

    from appliance.simulation.attacks import RENDERERS
    from tests.support import eye, fresh, write_image

    folder, rows = tmp_path_factory.mktemp("dataset"), ["path,label,species,subject,sensor,split"]
    for person in range(8):
        live = eye(person).close_up()
        about = f"p{person},{'AB'[person % 2]},{'train' if person < 6 else f'test {person}'}"
        for number, (species, render) in enumerate(RENDERERS.items()):
            attack = render(live, np.random.default_rng([person, number]))
            write_image(folder / f"{person}-{number}.png", fresh(live.image, number))
            write_image(folder / f"{person}-{species}.png", attack.image)
            rows += [
                f"{person}-{number}.png,live,,{about}",
                f"{person}-{species}.png,attack,{species},{about}",
            ]
    (folder / "list.csv").write_text("\n".join(rows))
    return folder / "list.csv"


@pytest.fixture
def rig(run_dir, model_dir):
    from tests.service.rig import worker

    with worker(run_dir, model_dir) as rig:
        yield rig
