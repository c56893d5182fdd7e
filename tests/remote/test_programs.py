"""Workers, and stages in Python and in C, as processes of their own."""

import itertools
import resource
import shutil
import signal
import subprocess
from contextlib import ExitStack, closing

import psutil
import pytest
import zmq

from appliance.client import Client
from appliance.service.connections import MAX_UNKNOWN
from appliance.wire.sockets import DECISION, STATUS, Subscription, new_socket
from tests.remote.support import PYTHON_STAGE, free_address, pair, plain_connection, stage, two_hosts, until
from tests.service.rig import EMPTY, LIVE, PATIENCE, PRINT, Rig, camera, worker
from tests.support import IRISPAD, frame

pytestmark = pytest.mark.slow

A_DAY_OFF = ["unshare", "--time", "--monotonic=86400", "--boottime=86400"]


@pytest.fixture
def hosts():
    if not (shutil.which("ip") and shutil.which("unshare")):
        pytest.skip("ip or unshare is not installed")
    with ExitStack() as stack:
        try:
            subprocess.run([*A_DAY_OFF, "true"], check=True, capture_output=True)
            made = stack.enter_context(two_hosts())
        except subprocess.CalledProcessError as error:
            pytest.skip(f"namespaces cannot be made here: {error.stderr.decode()}")
        yield made


def test_on_another_host_with_another_clock_it_gets_the_eyes_that_a_local_client_gets(
    hosts, c_stage, run_dir, model_dir, tmp_path
):
    (at_door, at_stage), key = hosts, pair("gate", "10.0.0.1:5577", tmp_path)
    serve = [*at_door, *IRISPAD, "worker", "--model", model_dir, "--listen", "10.0.0.1:5577"]
    flags = ("-r", "-m", PATIENCE)
    with ExitStack() as stack:
        serving = stack.enter_context(stage(*serve))
        results = stack.enter_context(closing(Subscription(run_dir, DECISION, STATUS, capacity=10_000)))
        rig = Rig(serving.process, results, stack.enter_context(new_socket(zmq.XPUB, 100)))
        rig.frames.connect(run_dir.address("frames"))
        assert rig.frames.poll(1000 * PATIENCE)
        stages = [stack.enter_context(stage(*PYTHON_STAGE, *flags))] + [
            stack.enter_context(stage(*at_stage, *A_DAY_OFF, *program, *flags, key))
            for program in (PYTHON_STAGE, c_stage)
        ]
        waiting, numbers = stages, itertools.count()
        while waiting:
            rig.decide(frame(LIVE, next(numbers), live=False))
            waiting = [each for each in waiting if not each.next(0.02)]
        for each in stages:
            each.rest()
        accepted = []
        for image in [LIVE] * 10 + [PRINT] * 5 + [LIVE] * 10 + [EMPTY] * 70 + [LIVE] * 15:
            if (decision := rig.decide(frame(image, next(numbers), live=False))).accepted:
                local, *remote = ({**each.next(), "at": 0, "age": 0} for each in stages)
                assert (remote, int(local["frame"])) == ([local, local], decision.sequence)
                accepted.append(decision.sequence)
        assert [each.rest(0.2) for each in stages] == [[]] * 3
        stages[-1].process.terminate()
        assert (stages[-1].process.wait(PATIENCE), stages[-1].process.stderr.read()) == (0, "")
        log = rig.log()
    assert 10 <= len(accepted) <= 20
    connected = {(line["stage"], line["address"]) for line in log if line["event"] == "stage connected"}
    assert connected == {("gate", "10.0.0.2")}


def test_it_takes_no_replay_and_no_other_doors_eye(door, key, program):
    with (
        camera(door.run_dir, source="left", group="front"),
        camera(door.run_dir, source="back"),
        camera(door.run_dir, source="file", group="front", live=False),
    ):
        with stage(*program, "-g", "front", "-m", PATIENCE, key) as named:
            assert {named.next()["source"] for _ in range(15)} == {"left"}
        with stage(*program, "-m", PATIENCE, key) as unnamed:
            assert (unnamed.process.wait(PATIENCE), unnamed.rest(0.1)) == (2, [])
            assert "names none. Name yours" in unnamed.process.stderr.read()


def test_one_clip_may_follow_another_but_two_at_once_are_two_doors(run_dir, model_dir, tmp_path, program):
    key = pair("gate", address := free_address(), tmp_path)
    with (
        worker(run_dir, model_dir, "--listen", address) as rig,
        stage(*program, "-r", "-m", PATIENCE, key) as unnamed,
    ):
        with camera(run_dir, source="first", live=False):
            assert unnamed.next()["source"] == "first"
        until(lambda: rig.status().sources[0].silent_for > 1)
        with camera(run_dir, source="second", live=False):
            until(lambda: unnamed.next()["source"] == "second")
            with camera(run_dir, source="first", live=False):
                assert unnamed.process.wait(PATIENCE) == 2
        assert "names none" in unnamed.process.stderr.read()


def test_no_prompt_says_that_an_unwanted_replay_was_accepted(door, key, program):
    with (
        stage(*program, "-p", "-s", "clip", "-m", PATIENCE, key) as kiosk,
        camera(door.run_dir, source="clip", live=False),
    ):
        next(iter(Client(source="clip", allow_replay=True, max_age=PATIENCE, patience=PATIENCE)))
        prompts = {kiosk.next()["prompt"] for _ in range(20)}
    assert ("hold_still" in prompts, "" in prompts) == (True, False)


def test_more_silent_connections_than_it_may_open_files_do_not_stop_the_worker(run_dir, model_dir, tmp_path):
    key, limits = (
        pair("gate", address := free_address(), tmp_path),
        resource.getrlimit(resource.RLIMIT_NOFILE),
    )
    with ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        resource.setrlimit(resource.RLIMIT_NOFILE, (MAX_UNKNOWN, limits[1]))
        rig = stack.enter_context(worker(run_dir, model_dir, "--listen", address))
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        process = psutil.Process(rig.process.pid)
        before = process.num_fds()
        for _ in range(3 * MAX_UNKNOWN):
            stack.enter_context(plain_connection(address)).recv(1)
        rig.status()
        assert process.num_fds() - before < 2 * MAX_UNKNOWN
        for client in (Client(patience=PATIENCE), Client(key=key, patience=PATIENCE)):
            assert [each.stage for each in client.status().stages] == ["gate"]
        assert "stage unpaired" not in {line["event"] for line in rig.log()}
        assert rig.process.wait(PATIENCE) == 0


def test_the_light_goes_off_when_the_worker_falls_silent(run_dir, door_model_dir, tmp_path, program):
    key = pair("kiosk", address := free_address(), tmp_path)
    with (
        worker(run_dir, door_model_dir, "--listen", address) as rig,
        stage(*program, "-p", "-w", 2 * PATIENCE, key) as kiosk,
        camera(run_dir),
    ):
        while kiosk.next()["light"] == "off":
            pass
        rig.process.send_signal(signal.SIGSTOP)
        while (line := kiosk.next())["light"] == "on":
            pass
        assert line["prompt"]


def test_a_damaged_key_file_is_an_error_that_says_so(tmp_path, program):
    key = pair("gate", "127.0.0.1:5577", tmp_path)
    key.write_text(key.read_text()[:-5])
    result = subprocess.run([*program, key], capture_output=True, text=True)
    assert (result.returncode, "not a whole key file" in result.stderr) == (2, True)
