"""The commissioned classifier: a fused SVM and a novelty term, with limits set on people left out."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from sklearn.model_selection import PredefinedSplit
from sklearn.preprocessing import StandardScaler

from appliance.core.arrays import Array
from appliance.core.progress import Progress, silent
from appliance.datasets.parallel import in_threads
from appliance.learning.calibration import limit_for, threshold_for
from appliance.learning.svm import SvmSettings, fit_svm, fused
from appliance.learning.table import Kind, Origin, Table
from appliance.learning.targets import TARGET_BPCER
from appliance.model.classifier import Classifier, Member
from appliance.model.manifest import ClassifierSpec, NoveltySpec, StrictestSpec

SHRINKAGE = 0.3  # added to the z-scored covariance, so that directions that hardly vary do not dominate

# With more components, a real iris that is unlike every simulated one is more often called an attack.
_SVM = SvmSettings(components=16, gamma=1.2, penalty=1.0)
_MOST_SITE_WEIGHT = 3.0
_VOUCHED_WEIGHT = 4.0  # times the site's, so that the fit does not write an odd eye off as an error
_FOLDS = (5, 10)  # at least, at most
_SVM_SHARE = 0.6  # of the target; the novelty term gets a part of the rest
_NOVELTY_SHARE = 0.2
# Rendered attacks that a variation all but erased draw the SVM's boundary towards live eyes. Attacks that
# can be seen lie beyond 1, so a soft or noisy camera may take back a part of that gap.
_MOST_SITE_THRESHOLD = 0.3
_MOST_TIGHTENING = 8  # times as many of the reference set's live eyes as the target allows may be stopped
_MOST_SITE_NOVELTY = 0.5  # how far odd volunteers can move the limit beyond the reference set's


@dataclass(frozen=True)
class Fit:
    classifier: Classifier
    left_out_svm: Array  # for each row, the margin of an SVM that never saw its group
    left_out_stopped: Array  # for each row, whether such a fit took it for an attack


def fit_classifier(table: Table, target_bpcer: float = TARGET_BPCER, progress: Progress = silent) -> Fit:
    margins, distances = np.empty((2, len(table.kind)))
    folds = list(PredefinedSplit(_folds(table)).split())

    def leave_out(fold: tuple[Array, Array]) -> None:
        kept, out = fold
        fitted, left_out = table.where(kept), table.where(out).features
        margins[out] = fit_fused_svm(fitted).margins(left_out)
        distances[out] = fit_novelty(fitted).margins(left_out)

    for done, _ in enumerate(in_threads(leave_out, folds), start=1):
        progress("Fitting, with people left out in turn", done, len(folds))

    # A vouched person bends the boundary round their own eye, and loosens no limit for anything else.
    reference = (table.origin == Origin.REFERENCE) & ~table.attack
    site = (table.origin == Origin.SITE) & (table.kind == Kind.LIVE)
    # The reference set covers all kinds of camera, so it needs a lenient threshold.
    share = _SVM_SHARE * target_bpcer
    prior, most = limit_for(share, margins[reference]), _MOST_SITE_THRESHOLD if site.any() else 0.0
    # A few volunteers cannot show the rare live eye. So they may tighten the threshold only so far, and
    # the novelty limit not at all.
    least = min(limit_for(min(_MOST_TIGHTENING * share, 0.5), margins[reference]), most)
    threshold = max(threshold_for(share, margins[site], table.group[site], prior, most), least)
    floor, wanted = (limit_for(_NOVELTY_SHARE * target_bpcer, distances[rows]) for rows in (reference, site))
    limit = float(np.clip(wanted, floor, floor + _MOST_SITE_NOVELTY))

    svm, novelty = fit_fused_svm(table), fit_novelty(table)
    members = (svm.spec, replace(novelty.spec, intercept=threshold - limit))
    spec = ClassifierSpec(members=members, combiner=StrictestSpec(), threshold=threshold)
    stopped = (margins > threshold) | (distances > limit)
    return Fit(Classifier(spec, svm.arrays | novelty.arrays), margins, stopped)


def fit_fused_svm(table: Table) -> Member:
    return fit_svm("fused", table.features, table.attack, _SVM, _weights(table))


def fit_novelty(table: Table) -> Member:
    """Its intercept is left for the calibration to set."""
    live = table.where(~table.attack)
    rows, weights = fused(live.features).astype(float), _weights(live)
    scaler = StandardScaler().fit(rows, sample_weight=weights)
    variances, axes = np.linalg.eigh(np.cov(scaler.transform(rows).T, aweights=weights))
    whitening = axes / np.sqrt((variances + SHRINKAGE) * len(variances)) / scaler.scale_[:, None]
    spec = NoveltySpec(name="novelty", inputs=tuple(table.features), intercept=0.0)
    return Member.of(spec, mean=scaler.mean_, projection=whitening)


def _weights(table: Table) -> Array:
    """The site weighs as much as the reference set, unless its rows are so few as to be memorised."""
    site = np.clip((~table.site).sum() / max(table.site.sum(), 1), 1, _MOST_SITE_WEIGHT)
    return np.where(table.site, site, 1.0) * np.where(table.origin == Origin.VOUCHED, _VOUCHED_WEIGHT, 1)


def _folds(table: Table) -> Array:
    """The site's groups and the reference set's are each dealt out in turn, which GroupKFold does not do."""
    groups = np.empty(len(table.kind), int)
    for rows in (table.site, ~table.site):
        groups[rows] = np.unique(table.group[rows], return_inverse=True)[1]
    return groups % np.clip(groups[table.site].max(initial=0) + 1, *_FOLDS)
