import itertools
import json
import os
import signal
import subprocess

import psutil
import pytest

from appliance.simulation import clips
from tests.service.rig import LIVE, PATIENCE, camera
from tests.sources.videos import encode
from tests.support import OPEN, SHUT, fresh, irispad, json_lines, running, write_image, write_video


@pytest.fixture
def clip(tmp_path):
    return write_video(tmp_path / "clip.mkv", (fresh(LIVE, number) for number in range(12)))


@pytest.mark.slow
def test_the_real_clip_from_end_to_end(samples, blinks_model):
    decisions = json_lines(
        irispad("run", samples / "clips/three_blinks.mp4", "--model", blinks_model, "--json")
    )
    assert [decision["sequence"] for decision in decisions] == list(range(284))
    assert {decisions[index]["verdict"] for index in SHUT} == {"undecided"}
    assert sum(
        decisions[i]["verdict"] == "bona_fide" and decisions[i]["iris"] is not None for i in OPEN
    ) >= 0.95 * len(OPEN)


@pytest.mark.slow
def test_a_paced_run_decides_as_an_unpaced_one(model_dir, clip):
    unpaced, paced = (
        irispad("run", clip, "--model", model_dir, "--json", *more) for more in ((), ("--fps", "8"))
    )
    expected, decisions = json_lines(unpaced), json_lines(paced)
    assert (paced.returncode, len(expected), decisions[-1]["sequence"]) == (0, 12, 11)
    for decision in decisions:
        assert decision["score"] == pytest.approx(expected[decision["sequence"]]["score"], abs=0.01)
    assert f"{len(decisions)} frames decided" in paced.stderr
    assert f"{12 - len(decisions)} dropped" in paced.stderr


@pytest.mark.slow
def test_fps_mends_timestamps_that_the_life_cue_cannot_use(model_dir, tmp_path):
    path = encode(tmp_path / "clip.mkv", [fresh(LIVE, number) for number in range(6)], milliseconds=range(6))
    as_stamped, mended = (
        irispad("run", path, "--model", model_dir, "--json", *more) for more in (["--paced"], ["--fps=8"])
    )
    assert ("1000 frames a second" in as_stamped.stderr, "life cue" in mended.stderr) == (True, False)


def test_the_summary_gives_verdicts_and_stages(model_dir, clip):
    summary = irispad("run", clip, "--model", model_dir).stdout
    assert all(
        words in summary for words in ("12 frames decided, 7 accepted", "12  bona_fide", "network", "total")
    )


@pytest.mark.parametrize("pace", [(), ("--fps", "10")])
def test_a_bad_file_in_a_folder_is_reported_and_the_rest_are_judged(model_dir, tmp_path, pace):
    (tmp_path / "1.png").touch()
    write_image(tmp_path / "2.png", LIVE)
    result = irispad("run", tmp_path, "--model", model_dir, "--json", *pace)
    assert (result.returncode, "1.png is empty" in result.stderr) == (2, True)
    assert json_lines(result)[-1]["verdict"] == "bona_fide"


@pytest.mark.parametrize("arguments", [("gone.mp4",), ("simulator", "--model", "gone")])
@pytest.mark.slow
def test_a_child_that_cannot_start_says_why_once(arguments):
    result = irispad("run", *arguments, "--fps", "30")
    assert (result.returncode, result.stderr.count("\n"), "does not exist" in result.stderr) == (2, 1, True)


def test_the_simulators_people_see_the_light_of_the_last_decision(cli, door_model_dir, monkeypatch):
    seen, door = [], clips.door

    def briefly(seed, light):
        for image in itertools.islice(door(seed, light), 60):
            seen.append(light())
            yield image

    monkeypatch.setattr(clips, "door", briefly)
    asked = [each["light"] for each in cli("run", "simulator", "--model", door_model_dir, "--json")]
    assert (seen, any(asked)) == ([False, *asked[:-1]], True)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.slow
def test_no_process_is_left_behind(number):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with running("run", "simulator", "--fps", "30", "--json", start_new_session=True, **pipes) as process:
        process.stdout.readline()
        children = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, number)
        _, errors = process.communicate(timeout=PATIENCE)  # the children hold stderr open too
    assert len(children) == 2
    psutil.wait_procs(children, timeout=1)
    assert all(is_gone(child) for child in children)
    assert "Traceback" not in errors
    assert number == signal.SIGKILL or (process.returncode, "frames decided" in errors) == (130, True)


def test_ctrl_c_while_loading_is_quiet():
    with running("run", "simulator", stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        while not any("numpy" in area.path for area in psutil.Process(process.pid).memory_maps()):
            assert process.poll() is None
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=PATIENCE)[1]


def test_a_dead_worker_ends_the_run():
    with running(
        "run", "simulator", "--fps", "30", "--json", stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        next(child for child in psutil.Process(process.pid).children() if "worker" in child.cmdline()).kill()
        _, errors = process.communicate(timeout=PATIENCE)
    assert (process.returncode, "worker process ended" in errors) == (2, True)


@pytest.mark.slow
def test_a_run_cannot_feed_the_door(rig, model_dir, clip):
    assert json_lines(irispad("run", clip, "--model", model_dir, "--fps", "30", "--json"))
    assert rig.status().received == 0


def test_watch_prints_the_workers_decisions(rig, run_dir):
    with camera(run_dir), running("watch", "--json", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watch:
        assert json.loads(watch.stdout.readline())["verdict"] == "bona_fide"
        watch.send_signal(signal.SIGINT)
        _, errors = watch.communicate(timeout=PATIENCE)
    assert (watch.returncode, "frames decided" in errors) == (0, True)


@pytest.mark.slow
def test_the_demo_accepts_the_person_and_not_the_print():
    result = irispad("demo", "--seconds", "4")
    rows = {
        line.split()[0]: line.split()[1:]
        for line in result.stdout.split("simulated truth")[1].splitlines()
        if line
    }
    assert int(rows["bona_fide"][-1]) > 0
    assert (rows["print"][0], rows["print"][-1]) == ("0", "0")
    assert int(rows["print"][1]) > 0
