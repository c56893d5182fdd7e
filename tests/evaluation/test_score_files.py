import unicodedata
from pathlib import Path

import pytest

from appliance.datasets.lists import Entry
from appliance.datasets.tables import Dialect
from appliance.errors import IrispadError
from appliance.evaluation.caveats import Caveat
from appliance.evaluation.results import Results
from appliance.evaluation.score_files import join_scores, read_scores, write_scores
from appliance.evaluation.trials import Trial

APART = unicodedata.normalize("NFD", "José")


@pytest.fixture
def table(tmp_path):
    def save(*lines):
        (tmp_path / "scores.csv").write_text("\n".join(lines))
        return tmp_path / "scores.csv"

    return save


def test_a_repeated_row_counts_once_and_the_results_say_so(table):
    path = table(
        "path,label,score", "a/José.png,live,0.1", f".\\a\\{APART}.png,live,0.10", "b.png,attack,0.1"
    )
    entries = [Entry(Path("a/José.png")), Entry(Path("b.png"), True)]
    for results in (read_scores(path, Dialect()), join_scores(path, entries)):
        assert ([each.attack for each in results.trials], results.caveats) == (
            [False, True],
            [Caveat.REPEATS],
        )


@pytest.mark.parametrize("again", ["a.png,live,0.9", "a.png,attack,0.1"])
def test_rows_that_disagree_about_a_picture_are_refused(table, again):
    with pytest.raises(IrispadError, match=r"line 3: an earlier row gives a\.png another"):
        read_scores(table("path,label,score", "a.png,live,0.1", again), Dialect())


@pytest.mark.parametrize(
    "lines",
    [
        ("0,0.1,live", "0,0.1,live"),
        ("path,label,score", "a.mp4,live,0.1", "a.mp4,live,0.1"),
        ("path,frame,label,score", "a.tif,0,live,0.1", "a.tif,1,live,0.1"),
        ("path,subject,label,score", "1.png,ann,live,0.1", "1.png,bob,live,0.1"),
    ],
)
def test_equal_scores_of_different_pictures_all_count(table, lines):
    assert len(read_scores(table(*lines), Dialect()).trials) == 2


def test_a_sensor_is_one_however_its_accents_are_spelled(table):
    path = table("label,score,sensor", f"live,0.1,{APART}", "live,0.2,José")
    assert list(read_scores(path, Dialect()).by("sensor")) == ["José"]


def test_our_own_file_gives_its_results_again_with_or_without_the_list(tmp_path):
    clip, still, gone = (
        Entry(Path("../live/1.mp4")),
        Entry(Path("=1.png"), True, "-a"),
        Entry(Path("gone.png")),
    )
    trials = [Trial.of(clip, 0, 0.2, None), Trial.of(clip, 1, None, "no_iris"), Trial.of(still, 0, 0.7, None)]
    write_scores(
        path := tmp_path / "s.csv", Results("", trials, caveats=[Caveat.NO_GATE], unreadable=["gone"])
    )
    joined = join_scores(path, [clip, still, gone])
    assert joined.trials == read_scores(path, Dialect()).trials == trials
    assert (joined.caveats, len(joined.unreadable)) == ([Caveat.NO_GATE], 1)


@pytest.mark.parametrize("zero", ["0.0", "0.000000000000000000e+00"])
def test_labels_that_were_saved_as_floats_read_as_whole_numbers(table, zero):
    trials = read_scores(table(f"{zero},0.2", f"1{zero[1:]},0.9"), Dialect()).trials
    assert [(each.attack, each.species, each.score) for each in trials] == [(False, "", 0.2), (True, "", 0.9)]
