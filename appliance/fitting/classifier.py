"""The one classifier fit: an SVM and a novelty term, with limits set on people left out of the fit."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from appliance.fitting.members import fit_novelty, fit_svm
from appliance.fitting.report import TARGET_BPCER
from appliance.fitting.samples import Progress, silent
from appliance.fitting.table import Kind, Table
from appliance.model.classifier import Classifier
from appliance.model.manifest import ClassifierSpec, StrictestSpec
from appliance.wire.frame import Array

_FOLDS = (5, 10)  # at least, at most
_SVM_SHARE = 0.6  # of the target; the novelty term gets a part of the rest
_NOVELTY_SHARE = 0.2
_MOST_SITE_NOVELTY = 0.5  # how far odd volunteers can move the limit beyond the simulator's


@dataclass(frozen=True)
class Fit:
    classifier: Classifier
    left_out_svm: Array  # for each row, the margin of an SVM that never saw its group
    left_out_stopped: Array  # for each row, whether such a fit took it for an attack


def fit_classifier(table: Table, target_bpcer: float = TARGET_BPCER, progress: Progress = silent) -> Fit:
    svm_margins, distances = np.empty((2, len(table.kind)))
    folds = _folds(table)
    count = int(folds.max()) + 1
    for fold in range(count):
        fitted, left_out = table.where(folds != fold), table.where(folds == fold)
        svm_margins[folds == fold] = fit_svm(fitted).margins(left_out)
        distances[folds == fold] = fit_novelty(fitted).margins(left_out)
        progress("Fitting, with people left out in turn", fold + 1, count)

    # A few volunteers cannot show the rare live eye, so the simulated crowd sets a floor under each limit.
    crowd, site = table.simulated & ~table.attack, ~table.simulated & (table.kind == Kind.LIVE)

    def limits(values: Array, share: float) -> list[float]:
        return [
            float(np.quantile(values[rows], 1 - share * target_bpcer)) for rows in (crowd, site) if rows.any()
        ]

    # Past the SVM's own boundary lie the attacks: there the target gives way, and the report says so.
    threshold = min(max(limits(svm_margins, _SVM_SHARE)), 0.0)
    floor, *others = limits(distances, _NOVELTY_SHARE)
    limit = min(max([floor, *others]), floor + _MOST_SITE_NOVELTY)

    svm, novelty = fit_svm(table), fit_novelty(table)
    members = (svm.spec, replace(novelty.spec, intercept=threshold - limit))
    spec = ClassifierSpec(members=members, combiner=StrictestSpec(), threshold=threshold)
    return Fit(
        Classifier(spec, svm.arrays | novelty.arrays),
        svm_margins,
        (svm_margins > threshold) | (distances > limit),
    )


def _folds(table: Table) -> Array:
    """Site groups and simulated groups are each dealt out in turn."""
    groups = np.empty(len(table.kind), int)
    for rows in (table.simulated, ~table.simulated):
        groups[rows] = np.unique(table.group[rows], return_inverse=True)[1]
    return groups % np.clip(groups[~table.simulated].max(initial=0) + 1, *_FOLDS)
