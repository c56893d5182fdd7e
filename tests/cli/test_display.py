import pytest

from appliance.analysis.findings import Analysis
from appliance.cli.display.stream import show
from appliance.decision.verdict import decide
from appliance.model.folder import load_model
from appliance.wire.decision import Reason
from tests.support import eye, frame


@pytest.mark.parametrize(("repeats", "lines"), [(2, 0), (8, 3)])
def test_only_a_run_of_repeated_frames_is_called_a_frozen_feed(capsys, repeats, lines):
    model, reasons = load_model(), [Reason.TOO_FAR, *[Reason.REPEATED] * repeats] * 3
    show(
        (decide(model, frame(eye().image, n), Analysis(reason=each)) for n, each in enumerate(reasons)), False
    )
    assert capsys.readouterr().out.count("undecided  repeated") == lines
