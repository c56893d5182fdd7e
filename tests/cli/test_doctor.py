import time

import pytest

from appliance.cli import diagnosis
from appliance.model.folder import load_model, save_model
from appliance.wire.messages import encode
from tests.service.rig import LIVE, repeating
from tests.support import frame


@pytest.fixture
def findings(cli):
    return lambda *flags: {line["check"]: line for line in cli("doctor", "--json", *flags, status=1)}


@pytest.mark.slow
def test_it_notices_that_the_worker_does_not_keep_up(rig, findings):
    def send_a_burst(number):
        for sequence in range(10 * number, 10 * number + 10):
            rig.frames.send(encode(frame(LIVE, sequence, stream_time=time.monotonic())))
        time.sleep(0.02)

    assert findings()["frames"]["ok"]
    with repeating(send_a_burst):
        line = findings()["frames"]
    assert not line["ok"]
    assert line["finding"].endswith("lower the frame rate or the machine's load")


def test_a_fault_that_stops_many_checks_is_printed_once(cli, run_dir):
    run_dir.path.chmod(0o777)
    printed = cli("doctor", status=1)
    assert (printed.count("chmod o-rwx"), printed.count("until the fault under sockets is fixed")) == (1, 8)


def test_it_checks_every_lamp_and_mentions_the_challenge(
    findings, run_dir, door_model_dir, tmp_path, monkeypatch
):
    for name in ("cameras", "led"):
        (tmp_path / name).mkdir()
    (tmp_path / "led/brightness").touch()
    (settings := tmp_path / "irispad.toml").write_text(f'[light]\nled = "{tmp_path}/led"')
    monkeypatch.setattr(diagnosis, "SYSTEM_SETTINGS", settings)
    model = save_model(load_model(door_model_dir).with_light_challenge(), tmp_path / "model")
    found = findings("--config", settings, "--model", model.folder)
    assert found["light"] == {"check": "light", "ok": True, "finding": f"the LED {tmp_path}/led"}
    assert "has the light's challenge" in found["model"]["finding"]

    (tmp_path / "cameras/door.toml").write_text(f'[light]\nserial = "{tmp_path}/gone"')
    assert findings()["light"]["finding"] == f"the lamp {tmp_path}/gone does not exist. Plug the adapter in"
