"""One recording gives the same outcomes through every interface."""

import pytest

from appliance import Detector, PresentationEnded
from appliance.analysis.analyser import Analyser
from appliance.datasets.lists import Entry
from appliance.evaluation.presentations import replay
from appliance.sources.recordings import Recorder, read_recording
from appliance.wire.decision import Judged
from tests.service.rig import EMPTY, LIVE, PRINT, worker
from tests.support import frame

PICTURES = {"b": LIVE, "a": PRINT, ".": EMPTY}
GONE = "." * 11
SCRIPTS = {
    "left": "b" * 8 + GONE + "aaa" + "b" * 8 + GONE + "bb",
    "right": "b" * 8 + GONE + "b" * 11 + GONE + "..",
}
EXPECTED = [
    ("left", "accepted", None, 1.0),
    ("right", "accepted", None, 1.0),
    ("left", "attack", "texture", None),
    ("right", "attack", "other_attack", None),
    ("left", "poor_quality", "too_few_frames", None),
]


def gist(events):
    ended = [each for each in events if isinstance(each, PresentationEnded)]
    return [(each.source, each.outcome, each.cause, each.wait) for each in ended]


@pytest.mark.parametrize("requested", [False, True])
def test_the_worker_a_detector_run_and_evaluate_agree(run_dir, model, model_dir, tmp_path, cli, requested):
    (settings := tmp_path / "settings.toml").write_text("[worker]\nmax_age_ms = 10000")
    path = tmp_path / "door.mcap"
    with worker(run_dir, model_dir, "--config", settings) as rig, Recorder(path) as recorder:
        for number, letters in enumerate(zip(*SCRIPTS.values(), strict=True)):
            for source, letter in zip(SCRIPTS, letters, strict=True):
                fields = {
                    "source": source,
                    "group": "door",
                    "stream_time": number / 5,
                    "requested": requested,
                }
                sent = frame(PICTURES[letter], number, **fields)
                recorder.add(Judged(rig.decide(sent), sent))
        lines = [line for line in rig.log() if line["event"] == "presentation"]
    assert [(line["source"], line["outcome"], line["cause"], line["wait"]) for line in lines] == EXPECTED

    events = []
    with Detector(model, on_event=events.append) as detector:
        for each in (judged.frame for judged in read_recording(path)):
            detector.check(each.image, source=each.source, group=each.group, at=each.stream_time)
    assert gist(events) == EXPECTED

    printed = cli("run", path, "--model", model_dir)
    assert [
        line.split("ended: ")[1].split()[0].rstrip(",") for line in printed.splitlines() if "ended: " in line
    ] == [outcome for _, outcome, _, _ in EXPECTED]
    assert "5 presentations ended, median wait 1.00 s" in printed

    with Analyser(model) as analyser:  # it joins the two views of each try
        assert gist(replay(Entry(path), analyser).presentations) == EXPECTED[::2]
