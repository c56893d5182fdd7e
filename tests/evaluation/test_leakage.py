from pathlib import Path
from types import SimpleNamespace

import pytest

from appliance.datasets.lists import Entry
from appliance.datasets.samples import fingerprints_of
from appliance.evaluation.caveats import Caveat
from appliance.evaluation.leakage import check_subjects


@pytest.mark.parametrize(
    ("trained", "tested", "is_checked"),
    [(["a", "b"], "c", True), (["a", ""], "c", False), (["", ""], "c", False), (["a", "b"], "", False)],
)
def test_overlap_is_ruled_out_only_where_every_file_names_its_subject(trained, tested, is_checked):
    samples = [
        SimpleNamespace(entry=Entry(Path("eye.png"), subject=name), found=SimpleNamespace(digest=number))
        for number, name in enumerate(trained)
    ]
    caveats = check_subjects([Entry(Path("new.png"), subject=tested)], fingerprints_of(samples), False)
    assert caveats == ([] if is_checked else [Caveat.UNNAMED_SUBJECTS])
