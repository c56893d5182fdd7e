"""Nothing that listens to the worker can stop it, or make it grow."""

import fcntl
import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import psutil
import pytest
import zmq
from msgspec import structs

from appliance.model.folder import save_model
from appliance.wire.decision import Judged
from appliance.wire.frame import Frame
from appliance.wire.messages import ReloadRequest, Reply, decode, encode
from appliance.wire.sockets import JUDGED, QUEUE_BYTES, STATUS, RunDir, Subscription, new_socket
from tests.service.rig import LIVE, PATIENCE, Rig, worker
from tests.support import frame


def chatter(rig, lines):
    """Each of these requests leaves a line in the log."""
    with new_socket(zmq.DEALER, 1) as asker:
        asker.rcvtimeo = 1000 * PATIENCE
        asker.connect(RunDir.find().address("requests"))
        for _ in range(lines):
            asker.send(encode(ReloadRequest(id=0, deadline=1e12, model_dir="x" * 200)))
            assert decode(asker.recv(), Reply).error


@pytest.mark.parametrize("closed", [False, True])
def test_a_log_that_nobody_reads_stops_nothing(rig, closed):
    fcntl.fcntl(rig.process.stderr, fcntl.F_SETPIPE_SZ, 4096)
    if closed:
        rig.process.stderr.close()
    chatter(rig, 400)
    assert rig.decide(frame(LIVE)).score is not None
    rig.process.terminate()
    assert rig.process.wait(PATIENCE) == 0


@pytest.mark.slow
def test_lines_that_were_dropped_are_counted(rig):
    chatter(rig, 3000)
    lines = []
    while not (lines and lines[-1]["event"] == "log lines were dropped"):
        lines.append(json.loads(rig.process.stderr.readline()))
    assert sum(line["event"] == "reload refused" for line in lines) + lines[-1]["count"] == 3000


@pytest.mark.slow
def test_a_stalled_subscriber_holds_a_bounded_number_of_bytes_and_starves_no_other(model, tmp_path, run_dir):
    large = replace(model, fitted_on=structs.replace(model.fitted_on, frame_sizes=((4096, 4096),)))
    image = np.zeros((4096, 4096), np.uint8)

    def send(sequence):
        """Stale, since judging it is not the point."""
        fields = {"source": "big", "run": "a", "live": True, "stream_time": 0, "sent_at": 0}
        assert rig.decide(Frame.of(image, sequence=sequence, **fields)).sequence == sequence

    with (
        worker(run_dir, save_model(large, tmp_path / "model").folder) as rig,
        closing(Subscription(run_dir, JUDGED, STATUS, capacity=1)) as stalled,
        closing(Subscription(run_dir, JUDGED, STATUS, capacity=4)) as results,
    ):
        reader, process = Rig(None, results, None), psutil.Process(rig.process.pid)
        Rig(None, stalled, None).status()
        reader.status()
        before = process.memory_info().rss
        for sequence in range(1, 20):
            send(sequence)
            assert reader.next(JUDGED, Judged).frame.sequence == sequence
        assert process.memory_info().rss - before < QUEUE_BYTES + 3 * image.size  # and the one in hand


def test_a_large_frame_disconnects_no_subscriber(rig, run_dir):
    fields = {"source": "big", "run": "a", "live": True, "stream_time": 0, "sent_at": 0}
    with closing(Subscription(run_dir, JUDGED, STATUS, capacity=4)) as results:
        (reader := Rig(None, results, None)).status()
        with results._socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
            rig.decide(Frame.of(np.zeros((4096, 4096), np.uint8), sequence=0, **fields))
            assert (reader.next(JUDGED, Judged).frame.width, monitor.poll(0)) == (4096, 0)
            results._socket.disable_monitor()
