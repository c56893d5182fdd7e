from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from appliance.datasets.lists import Entry
from appliance.datasets.samples import Finding, Sample, labels_of, thinned
from appliance.evaluation.protocols import k_fold, leave_species_out
from appliance.learning.svm import SvmSettings, fit_svm, rank, search


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_the_served_svm_matches_scikit_learn(kernel):
    rows = np.random.default_rng(0).normal(5, np.arange(1, 7), (200, 6))
    attack = rows[:, 0] + rows[:, 1] > 10
    member = fit_svm(
        "fused", {"a": rows[:, :2], "b": rows[:, 2:]}, attack, SvmSettings(components=4, kernel=kernel)
    )
    points = (pca := PCA(4)).fit_transform(
        StandardScaler().fit_transform(rows)
    ) / pca.explained_variance_.sum() ** 0.5
    svm = SVC(C=10, kernel=kernel, gamma=1, coef0=1, class_weight="balanced").fit(points, attack)
    margins = member.margins({"a": rows[:, :2], "b": rows[:, 2:]})
    assert margins == pytest.approx(svm.decision_function(points), abs=0.02)


def test_cross_validation_finds_the_kernel_and_the_size_that_the_data_needs():
    rows = np.random.default_rng(0).normal(0, 1, (300, 3))
    attack = (rows**2).sum(axis=1) > 2.4
    grid = [SvmSettings(components=size, kernel=kernel) for size in (1, 2, 3) for kernel in ("linear", "rbf")]
    best, margins = search({"a": rows}, attack, np.arange(300) % 5, grid)
    assert (best.kernel, best.components, rank(margins, attack)[0] < 0.1) == ("rbf", 3, True)


def samples_of(rows):
    return [
        Sample(Entry(Path(str(n)), bool(species), species, subject), Finding(0, n, (1, 1), None, None, None))
        for n, (subject, species) in enumerate(rows)
    ]


@given(
    st.lists(
        st.tuples(st.sampled_from(["", *"abcdefgh"]), st.sampled_from(["", "", "print", "lens"])), min_size=12
    )
)
def test_no_split_puts_a_subject_on_both_sides(rows):
    samples = samples_of(rows)
    assume(
        all(
            len({each.group for each in samples if each.entry.species == kind}) >= 2
            for kind in ("", "print", "lens")
        )
    )
    folds, species = list(k_fold(samples, 2, 0)), list(leave_species_out(samples, 0))
    for split in (*folds, *species):
        (test,) = split.tests.values()
        assert not {each.group for each in test} & {each.group for each in split.training}
        assert set(labels_of(test)) == {False, True}
    assert sum(len(split.training) for split in folds) == len(samples)
    for split in species:
        assert split.name not in {f"without {each.entry.species}" for each in split.training}


def test_thinning_keeps_a_rare_species_whole():
    kept = thinned(samples_of([("", "")] * 500 + [("", "print")] * 500 + [("", "lens")] * 7), 100, 0)
    assert [sum(each.entry.species == kind for each in kept) for kind in ("", "print", "lens")] == [62, 31, 7]
