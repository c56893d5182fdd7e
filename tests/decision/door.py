"""A Detector's rules, driven by scripts of verdicts. A letter is a frame."""

import random
import time
from dataclasses import replace

import msgspec

from appliance.analysis.findings import Analysis
from appliance.detector import Detector
from appliance.wire.decision import Reason
from appliance.wire.frame import Frame
from appliance.wire.geometry import Boundaries, Circle

FPS = 10
EYE = Boundaries(Circle(8, 8, 2), Circle(8, 8, 6))
ANALYSES = {
    "b": Analysis(EYE, score=0.1),
    "a": Analysis(EYE, score=0.9),
    "f": Analysis(EYE, reason=Reason.TOO_FAR),
    "o": Analysis(EYE, reason=Reason.OCCLUDED),
    ".": Analysis(reason=Reason.NO_IRIS),
}
GONE = "." * (2 * FPS + 1)
ATTACK, VISIT = "aaaa" + GONE, "b" * 12 + GONE


class Door:
    """Its frames show no life, so the model must ask for none."""

    def __init__(self, model, **options):
        sizes = msgspec.structs.replace(model.fitted_on, frame_sizes=((16, 16),))
        self.detector = Detector(replace(model, fitted_on=sizes), **options)
        self.detector.analyser.analyse = lambda *_: replace(self._analysis, timings={})
        self.sequence = 0

    def show(self, script, source="left", **fields):
        """A space is a frame that never comes."""
        return self.show_all({source: script}, **fields)[source]

    def show_all(self, scripts, **fields):
        decisions = {source: [] for source in scripts}
        for letters in zip(*scripts.values(), strict=True):
            self.sequence += 1
            for source, letter in zip(scripts, letters, strict=True):
                if letter != " ":
                    self._analysis = ANALYSES[letter]
                    decisions[source].append(self.detector.judge(self._frame(source, fields)))
        return decisions

    def _frame(self, source, fields):
        defaults = {"run": "a", "live": True, "stream_time": self.sequence / FPS, "sent_at": time.monotonic()}
        pixels = random.Random(self.sequence).randbytes(256)
        return Frame(
            width=16, height=16, pixels=pixels, source=source, sequence=self.sequence, **defaults | fields
        )


def got_in(decisions):
    return any(each.accepted for each in decisions)
