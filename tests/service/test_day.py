"""One scripted day through a real worker, by camera and by request."""

import itertools
import json
import re
import shutil
import socket
import stat
import subprocess
import time
from contextlib import closing
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pytest
import zmq

from appliance.client import Client
from appliance.learning.commissioning.subjects import read_subjects
from appliance.wire.decision import Verdict
from appliance.wire.messages import CheckRequest, Reply, decode, encode
from appliance.wire.sockets import ACCEPTED, Subscription, new_socket
from tests.service.rig import EMPTY, LIVE, PATIENCE, PRINT, repeating, worker
from tests.support import ROOT, frame, fresh, running, write_video

FPS = 5
PICTURES = {"b": LIVE, "a": PRINT, ".": EMPTY}
GONE, VISIT = "." * (2 * FPS + 1), "b" * 12


class Day:
    """Its clock starts in the past, so that it need not be waited for."""

    def __init__(self, asker, requested):
        self.rig, self.asker, self.requested = None, asker, requested
        self.start, self.numbers, self.decisions = time.monotonic() - 90, itertools.count(), []

    def show(self, left, right=None):
        """Returns the right eye's decisions."""
        shown = []
        for letters in zip(left, right or left, strict=True):
            number = next(self.numbers)
            for source, letter in zip(("left", "right"), letters, strict=True):
                shown.append(self._decide(PICTURES[letter], number, source=source, group="door"))
        self.decisions += shown
        return shown[1::2]

    def _decide(self, image, number, **names):
        if not self.requested:
            return self.rig.decide(frame(image, number, stream_time=number / FPS, **names))
        times = {"sent_at": self.start + number / FPS, "deadline": time.monotonic() + PATIENCE}
        self.asker.send(encode(CheckRequest.of(fresh(image, number), id=number, **times, **names)))
        return decode(self.asker.recv(), Reply).decision


def got_in(decisions):
    return any(each.accepted for each in decisions)


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


def metrics(rig, port):
    rig.status()
    with urlopen(f"http://127.0.0.1:{port}/metrics") as response:
        return response.read().decode()


@pytest.mark.slow
@pytest.mark.parametrize("requested", [False, True])
def test_a_day_at_the_door(run_dir, model_dir, tmp_path, cli, port, requested):
    (settings := tmp_path / "settings.toml").write_text(
        f'[evidence]\nseconds = 2\nfolder = "kept"\n[metrics]\nport = {port}\n[worker]\nmax_age_ms = 10000'
    )
    with new_socket(zmq.DEALER, 1) as asker:
        asker.rcvtimeo = 1000 * PATIENCE
        asker.connect(run_dir.address("requests"))
        day = Day(asker, requested)
        with worker(run_dir, model_dir, "--config", settings) as day.rig:
            assert 'irispad_presentations_total{verdict="attack"} 0.0' in metrics(day.rig, port)
            assert got_in(day.show(VISIT + GONE))
            partner = day.show("aaaa" + VISIT + GONE, "bbbb" + VISIT + GONE)
            assert (got_in(partner), partner[10].verdict, partner[10].presentation.verdict) == (
                False,
                "bona_fide",
                "attack",
            )
            day.show(("aaa" + GONE) * 4, ("..." + GONE) * 4)
            locked = day.show(VISIT)
            assert (got_in(locked), {each.prompt.code for each in locked}) == (False, {"wait"})
            assert "irispad_locks_total 1.0\n" in metrics(day.rig, port)
            assert [each.group for each in day.rig.status().locks] == ["door"]
            log = day.rig.log()
        with worker(run_dir, model_dir, "--config", settings) as day.rig:
            assert not got_in(day.show(VISIT))
            if requested:
                assert "door" in cli("unlock", "door")
            else:
                day.show("." * 30 * FPS)
            assert got_in(day.show(VISIT))
            assert day.rig.status().locks == []
            assert "lock ended" in [line["event"] for line in day.rig.log()]

    assert [each.prompt is None for each in day.decisions] == [each.accepted for each in day.decisions]
    assert [line["group"] for line in log if line["event"] == "locked"] == ["door"]
    lines = [line for line in log if line["event"] == "presentation"]
    assert [line["source"] for line in lines if line["recording"]] == ["left"] * 5
    recording = Path(next(line["recording"] for line in lines if line["recording"]))
    assert (recording.parent, stat.S_IMODE(recording.stat().st_mode)) == (tmp_path / "kept", 0o640)
    replayed = cli("run", recording, "--model", model_dir, "--json")
    assert ([each["verdict"] for each in replayed], replayed[-1]["presentation"]["verdict"]) == (
        ["attack"] * 4,
        "attack",
    )
    (tmp_path / "site/attack/print").mkdir(parents=True)
    shutil.copy(recording, tmp_path / "site/attack/print")
    assert [
        (each.attack, len(list(each.images))) for each in read_subjects([tmp_path / "site"], pytest.fail)
    ] == [(True, 4)]


def test_run_takes_the_views_of_a_file_for_one_person_and_locks(model_dir, tmp_path, cli):
    scripts = "aaaa" + "b" * 12, "b" * 16
    images = [
        np.vstack([fresh(PICTURES[each], n) for each in pair])
        for n, pair in enumerate(zip(*scripts, strict=True))
    ]
    (tmp_path / "settings.toml").write_text(
        "[lockout]\nattacks = 1\n[camera.views]\n"
        "left.crop = [0, 0, 640, 480]\nright.crop = [0, 480, 640, 480]"
    )
    clip = write_video(tmp_path / "door.mkv", images)
    last = cli("run", clip, "--model", model_dir, "--config", tmp_path / "settings.toml", "--json")[-1]
    assert (last["source"], last["verdict"], last["presentation"]["verdict"]) == (
        "right",
        "bona_fide",
        "attack",
    )
    assert (last["accepted"], round(last["locked_for"])) == (False, 30)


@pytest.mark.slow
def test_requests_are_watched_and_recorded_but_reach_no_other_door(rig, run_dir, model_dir, tmp_path, cli):
    answers = []
    with Client() as client, closing(Subscription(run_dir, ACCEPTED, capacity=8)) as accepted:

        def ask(number):
            answers.append(client.check(fresh(LIVE, number), source="left", timeout=PATIENCE))
            time.sleep(0.05)

        with repeating(ask), running("watch", "--json", stdout=subprocess.PIPE) as watch:
            while not (watched := json.loads(watch.stdout.readline()))["accepted"]:
                pass
            with running("record", tmp_path / "a.mcap", "--seconds", 0.5) as record:
                assert record.wait(PATIENCE) == 0
        assert (got_in(answers), accepted.receive(0)) == (True, None)
    assert (watched["source"], watched["requested"]) == ("left", True)
    assert {each["verdict"] for each in cli("run", tmp_path / "a.mcap", "--model", model_dir, "--json")} == {
        Verdict.BONA_FIDE
    }


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_promtool_accepts_the_metrics_and_the_rules(run_dir, model_dir, tmp_path, port):
    (settings := tmp_path / "settings.toml").write_text(f"[metrics]\nport = {port}\n[lockout]\nattacks = 1")
    with worker(run_dir, model_dir, "--config", settings) as rig:
        for number, letter in enumerate("aaa" + GONE):
            rig.decide(frame(PICTURES[letter], number, stream_time=number / FPS))
        text = metrics(rig, port)
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    subprocess.run(["promtool", "check", "rules", rules := ROOT / "systemd/alerts.yml"], check=True)
    served = {line.split("{")[0].split()[0] for line in text.splitlines()}
    assert set(re.findall(r"irispad_\w+", rules.read_text())) <= served
