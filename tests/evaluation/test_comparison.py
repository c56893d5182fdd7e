import csv

import numpy as np
import pytest
from scipy.stats import norm

from appliance.errors import IrispadError
from appliance.evaluation.caveats import Caveat
from appliance.evaluation.comparison import compare
from appliance.evaluation.results import Results
from appliance.evaluation.trials import Trial
from appliance.model.folder import STARTER
from tests.evaluation.test_evaluate import Page

# How far each class's margins lie from the threshold, for each of two systems.
GAPS = {"a": (1.3, 0.8), "b": (0.9, 1.1)}
OF_SUBJECT, OF_IMAGE = 0.7, 0.5


def simulated(rng, subjects=30, images=8):
    """A subject is hard for both systems, and for each in a way of its own. So is an image."""
    attack = np.arange(images) % 2 == 1
    shared = rng.normal(0, OF_SUBJECT, (subjects, 2))[:, 1 * attack] + rng.normal(
        0, OF_IMAGE, (subjects, images)
    )
    systems = []
    for name, (live, fake) in GAPS.items():
        own = rng.normal(0, OF_SUBJECT, (subjects, 2))[:, 1 * attack] + rng.normal(0, OF_IMAGE, shared.shape)
        scores = norm.cdf(np.where(attack, fake, -live) + shared + own)
        trials = [
            Trial(
                path=f"{who}/{n}",
                attack=bool(attack[n]),
                species="ab"[n // 2 % 2] * attack[n].item(),
                subject=str(who),
                score=score,
            )
            for (who, n), score in np.ndenumerate(scores)
        ]
        systems.append(Results(name, trials))
    return systems


def known_differences():
    spread = np.sqrt(2 * (OF_SUBJECT**2 + OF_IMAGE**2))
    first, second = (
        {
            "bpcer": norm.sf(live / spread),
            "apcer_pooled": norm.sf(fake / spread),
            "acer": (norm.sf(live / spread) + norm.sf(fake / spread)) / 2,
            "eer": norm.sf((live + fake) / 2 / spread),
            "auroc": norm.cdf((live + fake) / spread / np.sqrt(2)),
        }
        for live, fake in GAPS.values()
    )
    return {metric: second[metric] - first[metric] for metric in first}


@pytest.mark.slow
def test_the_paired_interval_covers_a_known_difference_95_times_in_100():
    rng, truth = np.random.default_rng(0), known_differences()
    covered = {metric: [] for metric in truth}
    for _ in range(150):
        for each in compare(simulated(rng)).differences:
            if each.metric in truth:
                covered[each.metric].append(each.interval[0] <= truth[each.metric] <= each.interval[1])
    assert all(np.mean(each) >= 0.9 for each in covered.values())  # 3 standard errors
    assert 0.93 <= np.mean(list(covered.values())) <= 0.98


def test_differences_are_those_of_the_metrics_in_any_order_of_rows():
    first, second = simulated(np.random.default_rng(1))
    silent = [Trial(path=f"x{n}", attack=bool(n), species="a" * n, subject="x", score=None) for n in (0, 1)]
    answered = [Trial(path=each.path, attack=each.attack, score=0.7) for each in silent]
    comparison = compare([Results("a", first.trials + silent), Results("b", answered + second.trials[::-1])])
    before, after = (each.metrics for each in comparison.systems)
    assert (before.apnrr_by_species, after.apnrr_by_species) == ({"a": 1 / 61, "b": 0}, {"a": 0, "b": 0})
    assert len(comparison.differences) == 10
    for each in comparison.differences:
        one, other = (
            it.apcer_by_species[each.species] if each.species else getattr(it, each.metric)
            for it in (before, after)
        )
        assert each.difference == pytest.approx(other - one)


def test_copies_of_a_subjects_images_do_not_narrow_the_interval():
    systems = simulated(np.random.default_rng(2))
    copied = [Results(each.system, each.trials * 5) for each in systems]
    once, often = ([each.interval for each in compare(it).differences] for it in (systems, copied))
    assert np.array(often) == pytest.approx(np.array(once))


def test_one_subject_gives_no_interval_and_no_winner():
    differences = compare(simulated(np.random.default_rng(0), subjects=1)).differences
    assert {(each.interval, each.better) for each in differences} == {(None, None)}


def test_a_few_subjects_who_agree_name_no_winner():
    def system(score):
        return Results(
            str(score), [Trial(path=who, subject=who, attack=False, score=score) for who in "abcde"]
        )

    comparison = compare([system(0.1), system(0.9)])
    bpcer = comparison.differences[0]
    assert (bpcer.interval, bpcer.better, comparison.caveats) == ((1, 1), None, [Caveat.FEW_SUBJECTS])


def test_a_model_does_not_differ_from_itself_nor_from_its_saved_scores(cli, dataset, model_dir, tmp_path):
    cli("evaluate", dataset, "--model", model_dir, "--save-scores", tmp_path / "saved.csv")
    systems = ("--model", model_dir, "--model", model_dir, "--scores", f"before={tmp_path}/saved.csv")
    (found,) = cli("evaluate", dataset, *systems, "--json")
    assert [each["system"] for each in found["systems"]] == ["model", "model (2)", "before"]
    assert len(found["differences"]) == 3 * 11
    assert {(each["difference"], *each["interval"]) for each in found["differences"]} == {(0, 0, 0)}


def test_two_models_give_one_report_and_a_score_file_each(cli, dataset, model_dir, tmp_path):
    name = "<b>_$\\x$ ours"
    systems = ("--model", f"{name}={model_dir}", "--model", STARTER)
    printed = cli(
        "evaluate", dataset, *systems, "--report", tmp_path / "r.html", "--save-scores", tmp_path / "s.csv"
    )
    page = Page((tmp_path / "r.html").read_text())
    for text in (printed, page.text):
        assert all(
            words in text for words in (f"starter minus {name}", f"starter: {Caveat.NOT_COMMISSIONED}")
        )
    assert ("b" not in page.tags, [source[:5] for source in page.sources]) == (True, ["data:"] * 2)
    ours, starters = (
        [row["score"] for row in csv.DictReader(path.read_text().splitlines())]
        for path in sorted(tmp_path.glob("s-*.csv"))
    )
    assert (len(ours), len(starters), ours != starters) == (12, 12, True)


def test_the_better_system_is_named_where_the_interval_leaves_out_zero(cli, tmp_path):
    for name, live in (("old", 0.9), ("new", 0.1)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "scores.csv").write_text(f"0,{live},live\n1,0.6,print\n" * 20)
    printed = cli(
        "evaluate",
        *(word for name in ("old", "new") for word in ("--scores", tmp_path / name / "scores.csv")),
    )
    rows = [
        line.split() for line in printed.splitlines() if line.endswith("/scores.csv") and "minus" not in line
    ]
    assert [(row[0], row[-1]) for row in rows[1:]] == [
        (each, "new/scores.csv") for each in ("BPCER", "ACER", "EER", "AUROC")
    ]
    assert Caveat.RESAMPLED_FILES in printed


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ("1.png,live,0.1,", "a.csv has a score for 2.png, and b.csv has none"),
        ("1.png,live,0.1,\n2.png,live,0.1,", "2.png is an attack for one system, and bona fide for another"),
        ("1.png,live,0.1,unreadable", None),
    ],
)
def test_systems_must_have_met_the_same_images(cli, tmp_path, other, cause):
    for name, rows in (("a", "1.png,live,0.2,\n2.png,attack,0.3,"), ("b", other)):
        (tmp_path / f"{name}.csv").write_text("path,label,score,stamps\n" + rows)
    command = ("evaluate", "--scores", tmp_path / "a.csv", "--scores", tmp_path / "b.csv", "--json")
    if cause:
        with pytest.raises(IrispadError, match=cause):
            cli(*command)
    else:
        (found,) = cli(*command)
        assert ([each["images"] for each in found["systems"]], found["stamps"][-1]) == (
            [1, 1],
            Caveat.UNPAIRED,
        )
