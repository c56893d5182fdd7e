import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from appliance.evaluation.metrics import measure
from appliance.evaluation.trials import Trial

SCORES = st.lists(st.sampled_from([None, 0, 0.2, 0.5, 0.7, 1]), min_size=1, max_size=30)


def trials(path=None, **scores):
    return [
        Trial(path=path or f"{kind}{n}", attack=kind != "live", species=kind, score=score)
        for kind, each in scores.items()
        for n, score in enumerate(each)
    ]


def test_no_response_stays_in_the_denominators_and_a_tie_is_an_attack():
    found = measure(trials(live=[0.1, 0.2, 0.5, None], print=[0.9, None, 0.5, 0.1], lens=[0.3, 0.8]))
    assert (found.bpcer, found.bpnrr, found.apnrr) == (0.5, 0.25, 1 / 6)
    assert (found.apcer, found.worst_species, found.apcer_by_species) == (
        0.5,
        "lens",
        {"lens": 0.5, "print": 0.25},
    )
    assert (found.apcer_pooled, found.acer) == (1 / 3, (0.5 + 1 / 3) / 2)


def test_operating_points_on_a_known_curve():
    found = measure(trials(live=[n / 200 for n in range(100)], print=[(80 + n) / 200 for n in range(100)]))
    assert (found.eer, found.bpcer10, found.bpcer20, found.bpcer100) == pytest.approx((0.1, 0.1, 0.15, 0.19))


@given(SCORES, SCORES)
def test_the_auroc_is_scikit_learns_and_no_threshold_admits_a_silent_eye(live, attacks):
    found = measure(trials(live=live, print=attacks))
    ranked = [2 if score is None else score for score in live + attacks]
    assert found.auroc == pytest.approx(roc_auc_score([0] * len(live) + [1] * len(attacks), ranked))
    assert found.bpnrr <= found.bpcer10 <= found.bpcer20 <= found.bpcer100 <= 1
    assert 0 <= found.eer <= 1


@pytest.mark.parametrize("errors", [0, 3, 40])
def test_intervals_are_exact_for_stills_and_wide_for_one_recording(errors):
    scores = [0.9] * errors + [0.1] * (40 - errors)
    assert measure(trials(live=scores)).counts.bpcer.interval == pytest.approx(
        tuple(binomtest(errors, 40).proportion_ci())
    )
    low, high = measure(trials("clip.mkv", live=scores)).counts.bpcer.interval
    assert high - low > 0.9


def test_one_class_alone_gives_only_its_own_rates():
    found = measure(trials(print=[0.1, 0.9]))
    assert (found.apcer, found.bpcer, found.acer, found.eer) == (0.5, None, None, None)


@pytest.mark.parametrize(
    ("live", "prints", "lenses", "shown"),
    [
        (9, 100, 100, []),
        (100, 100, 9, ["EER"]),
        (29, 20, 20, ["BPCER10", "BPCER20"]),
        (100, 500, 99, ["EER", "BPCER10", "BPCER20"]),
        (100, 100, 100, ["EER", "BPCER10", "BPCER20", "BPCER100"]),
    ],
)
def test_a_summary_is_shown_only_where_the_counts_support_it(live, prints, lenses, shown):
    scores = {"live": [0.1] * live, "print": [0.9] * prints, "lens": [0.9] * lenses}
    assert list(measure(trials(**scores)).summaries) == ["ACER", *shown, "AUROC"]
    of_one_clip = measure(trials("clip.mkv", **scores))
    assert (list(of_one_clip.summaries), of_one_clip.eer) == (["ACER", "AUROC"], 0)
