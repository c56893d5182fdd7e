import numpy as np
import pytest
from scipy.spatial.distance import mahalanobis

from appliance.learning.calibration import threshold_for
from appliance.learning.classifier import SHRINKAGE, fit_classifier, fit_fused_svm, fit_novelty
from appliance.learning.svm import fused
from appliance.learning.table import Kind, Origin, Table


def blobs(rng, rows=600):
    """Attacks differ from live eyes along the first feature alone."""
    attack = np.arange(rows) % 2 == 1
    features = rng.normal(0, 1, (rows, 12))
    features[attack, 0] += 8
    kind = np.where(attack, Kind.RENDERED_ATTACK, Kind.LIVE_VARIED)
    return Table(
        {"a": features[:, :5], "b": features[:, 5:]},
        kind,
        np.arange(rows) // 2,
        np.full(rows, Origin.REFERENCE),
    )


def test_novelty_is_a_shrunk_mahalanobis_distance():
    table = blobs(np.random.default_rng(0))
    live = fused(table.features)[~table.attack]
    precision = np.linalg.inv(np.cov(live.T) + SHRINKAGE * np.diag(live.var(axis=0)))
    expected = [
        np.log(mahalanobis(row, live.mean(axis=0), precision) ** 2 / 12) for row in fused(table.features)
    ]
    assert fit_novelty(table).margins(table.features) == pytest.approx(expected, abs=1e-4)


def test_what_is_like_neither_class_does_not_pass():
    table = blobs(np.random.default_rng(1))
    classifier = fit_classifier(table).classifier
    strange = np.zeros((1, 12))
    strange[0, [0, 7]] = -3, 7
    scores = [
        classifier.scores({"a": row[:, :5], "b": row[:, 5:]})[0] for row in (np.zeros((1, 12)), strange)
    ]
    assert scores[0] < 0.5 < scores[1]


def test_a_larger_target_bpcer_stops_more_live_eyes():
    rng = np.random.default_rng(2)
    table, unseen = blobs(rng), blobs(rng, 4000)
    live = unseen.where(~unseen.attack).features
    strict, lenient = (
        (fit_classifier(table, target).classifier.scores(live) >= 0.5).mean() for target in (0.2, 0.01)
    )
    assert lenient < 0.03
    assert 0.1 < strict < 0.25


def test_only_many_alike_volunteers_earn_a_stricter_threshold_than_the_reference_set():
    reference = blobs(np.random.default_rng(4), 2000)
    live = reference.where(~reference.attack)
    typical = np.argsort(fit_fused_svm(reference).margins(live.features))[:60]

    def stopped(people):
        """The share of the reference set's live eyes that lie past the threshold."""
        features = {name: rows[typical] for name, rows in live.features.items()}
        site = Table(features, np.full(60, Kind.LIVE), np.arange(60) % people, np.full(60, Origin.SITE))
        fit = fit_classifier(Table.join([reference, site]), target_bpcer=0.01)
        return (fit.left_out_svm[:2000][~reference.attack] > fit.classifier.spec.threshold).mean()

    assert stopped(1) <= 0.01
    # Most live eyes lie beyond these volunteers, so the threshold may follow them only a little way.
    assert 0.02 < stopped(10) <= 0.08


@pytest.mark.parametrize("target", [0.01, 0.1])
def test_a_threshold_stops_about_its_target_of_strangers(target):
    rng = np.random.default_rng(3)
    threshold = threshold_for(target, rng.normal(-1.5, 0.3, 4000), np.arange(4000) // 4)
    assert (rng.normal(-1.5, 0.3, 100_000) >= threshold).mean() == pytest.approx(target, rel=0.3)


def test_a_threshold_never_goes_past_the_classifiers_own():
    assert threshold_for(0.01, np.linspace(-1, 1, 100), np.arange(100)) == 0
    assert threshold_for(0.01, np.full(100, -2.0), np.zeros(100)) == 0  # one person shows nothing
