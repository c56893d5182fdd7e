import os
import pty
import signal
import stat
from contextlib import suppress

import psutil
import pytest
from mcap.stream_reader import StreamReader
from playwright.sync_api import expect

from appliance.console.actions import Record, Stop
from appliance.console.commissioning import Commissioning
from appliance.console.words import error_text
from appliance.datasets.lists import read_entries
from appliance.detector import Detector
from appliance.errors import IrispadError
from appliance.runtime.choice import CPU
from appliance.sources.recordings import read_recording
from appliance.wire.decision import Judged
from tests.console.support import PATIENCE, answer, camera, console, look, recordings_in
from tests.service.rig import EMPTY, LIVE, worker
from tests.support import frame, irispad


def test_only_the_token_from_our_own_page_gets_anything(run_dir):
    with console() as served:
        root, discard = served.root, '{"action": "discard"}'
        listening = [each.laddr.ip for each in psutil.Process(served.process.pid).net_connections("inet")]
        assert (listening, len(root) > 32) == (["127.0.0.1"], True)
        for path in ("", "main.js", "state"):
            assert served.request(root + path, Host="localhost:9000")[0] == 200
        assert served.request(root + "action", discard, Origin=f"http://127.0.0.1:{served.port}")[0] == 204

        for path in ("/", "/state", "/main.js", root[:-2] + "/state", "/%C3%A9/state", f"/x/..{root}state"):
            assert served.request(path)[0] == 403
        assert served.request("/action", discard)[0] == 403
        for headers in (
            {"Host": "door.example"},
            {"Host": "127.0.0.1.example"},
            {"Origin": "http://door.example"},
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
        ):
            assert (
                served.request(root + "state", **headers)[0]
                == served.request(root + "action", discard, **headers)[0]
                == 403
            )
        for path in (
            "../server.py",
            "..%2Fserver.py",
            "%2e%2e/server.py",
            f"/{__file__}",
            "page/main.js",
            "%00",
        ):
            assert served.request(root + path)[0] == 404
        for body in (
            b"\xff",
            "[" * 9999,
            '{"action": "record", "cameras": ["a"], "species": "../x"}',
            '{"action": "show", "scene": "print"}',
        ):
            assert served.request(root + "action", body)[0] == 400
        assert served.request(root + "action", "x" * 20_000)[0] == 413
        assert "another console" in irispad("console", "--port", 0).stderr


def test_errors_name_no_code_and_no_option():
    for fix in ("Accept it with `allow_thin=True`", "Run `irispad build-engine m --precision fp16`"):
        assert error_text(IrispadError("Ann: mostly no_iris", fix)) == "Ann: mostly no eye in view."
    assert error_text(IrispadError("it is busy", "Try again")) == "It is busy. Try again."


def test_a_recording_holds_no_empty_view_and_does_not_stay_for_good(tmp_path):
    said = []
    with Commissioning(tmp_path, tmp_path / "kept", CPU, said.append) as work, Detector() as detector:
        work.act(Record(frozenset({"left"})))
        for number, image in enumerate([EMPTY] * 5 + [LIVE] * 6):
            sent = frame(image, number, stream_time=number / 4)
            work.hear(Judged(detector.judge(sent), sent))
        work.act(Stop())
        work.tick()
        (path,) = recordings_in(tmp_path)
        assert len(list(read_recording(path))) == 6
        work.acted_at -= 2 * 3600
        work.tick()
        assert recordings_in(tmp_path) == []
    assert said == ["Nothing was done for 2 hours. The recordings are deleted."]


def test_recordings_are_private_and_go_at_the_end_or_at_the_next_start_unless_kept(door, state):
    with console() as served:
        name = "Annabella"  # too long to turn up among the pixels by chance
        served.record(name=f"../../{name}")
        (path,) = recordings_in(state)
        with path.open("rb") as file:
            unpacked = repr(list(StreamReader(file).records))
        assert (name in str(path), name in unpacked, "left" in unpacked) == (False, False, True)
        assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parents[2])] == [0o600, 0o700]

        served.record(species="print")
        served.record()
        served.act("remove", id=3)
        served.act("keep", keep=True)
        served.act("discard")
        (kept,) = (state / "own/irispad/recordings").iterdir()
        assert [entry.species for entry in read_entries(kept)] == ["print", ""]
        served.record()
        served.process.kill()
    assert len(recordings_in(state)) == 3
    with console() as served:
        assert "did not end in order. The recordings are deleted." in served.task()["notice"][1]
        assert len(recordings_in(state)) == 2
        served.record()
        assert served.end().endswith("The recordings are deleted.\n")
    assert len(recordings_in(state)) == 2


@pytest.mark.slow
def test_at_a_terminal_ctrl_c_asks_before_it_deletes_and_says_what_it_kept(door, state):
    ours, theirs = pty.openpty()
    with open(ours), open(theirs) as keyboard, console(stdin=keyboard) as served:  # noqa: PTH123
        served.record()
        served.process.send_signal(signal.SIGINT)
        assert any("Press Ctrl-C again" in line for line in served.process.stderr)
        served.act("keep", keep=True)
        served.process.send_signal(signal.SIGINT)
        assert served.process.wait(PATIENCE) == 0
        (kept,) = (state / "own/irispad/recordings").iterdir()
        assert served.process.stderr.read() == f"The recordings are kept in {kept}.\n"


@pytest.mark.slow
def test_a_fit_is_a_low_priority_child_whose_death_harms_nothing_and_the_old_model_stays(
    run_dir, model, page, state
):
    def child():
        children = psutil.Process(served.process.pid).children()
        (found,) = [each for each in children if "spawn_main" in str(each.cmdline())]
        return found

    assert irispad("activate", model.folder).returncode == 0
    with worker(run_dir, None) as rig, console() as served, camera(run_dir):
        served.record()
        served.act("fit")
        assert child().nice() == 19
        child().kill()
        page.goto(served.url)
        expect(page.locator("#notice")).to_contain_text("That step died")
        look(page, "fit-failed")

        served.act("fit")
        new = served.reach("report")["draft"]["id"]
        served.act("fit")
        served.act("stop")  # which costs the last fit nothing
        served.act("activate", model=new)
        assert (served.reach("done")["previous"]["id"], rig.status().model) == (model.id, new)
        expect(page.locator("#heading")).to_contain_text("active, but it is not fit to use")
        look(page, "done-unfit")
        page.click("#previous")
        assert "5 people, no real attacks" in page.inner_text("#question")
        look(page, "go-back")
        answer(page, "Go back")
        assert (served.reach("record")["previous"], rig.status().model) == (None, model.id)
        expect(page.locator("#previous")).to_be_hidden()
        for each in (model.id, new):  # again, from a page that is behind
            served.act("previous", model=each)
            assert served.task()["step"] == "record"

        assert irispad("activate", state / "previous", "--force").returncode == 0
        served.act("previous", model=model.id)
        switcher = child()
        served.hurry()
        os.kill(served.process.pid, signal.SIGKILL)
        served.process.communicate(timeout=PATIENCE)  # the child holds stderr open while it lives
        with suppress(psutil.NoSuchProcess):
            assert switcher.status() == psutil.STATUS_ZOMBIE
