"""An evaluation as one HTML file, which loads nothing and holds no picture of an eye."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from appliance.core.files import text_of
from appliance.datasets.damage import unreadable_files
from appliance.evaluation import door_tables, plots
from appliance.evaluation.comparison import Comparison
from appliance.evaluation.curves import Curve
from appliance.evaluation.facts import sizes_of
from appliance.evaluation.metrics import by_class, grouped
from appliance.evaluation.results import GROUP_COLUMNS, Results, group_row
from appliance.evaluation.trials import Trial
from appliance.pages.templates import fill

_WORST = 20
_MOST_PLOTTED = 6  # species, the worst first
_MOST_LISTED = 500  # presentations, the errors first


def render(outcome: Results | Comparison, datasets: Sequence[Path]) -> str:
    if isinstance(outcome, Results):
        systems, template, values = [outcome], "results.html", _of_one(outcome)
        title, facts = outcome.system, {"Tested": outcome.origin}
    else:
        systems, template, values = outcome.systems, "comparison.html", _of_several(outcome)
        title, facts = (
            f"{len(systems)} systems compared",
            {f"Tested as {it.system}": it.origin for it in systems},
        )
    if datasets:
        facts["Data"] = ", ".join(text_of(path.absolute()) for path in datasets)
    return fill(
        "appliance.evaluation",
        template,
        title=f"Presentation attack detection: {title}",
        facts=facts | sizes_of(systems),
        unreadable=outcome.unreadable,
        unreadable_files=unreadable_files,
        tables=door_tables,
        most_listed=_MOST_LISTED,
        **values,
    )


def _of_one(results: Results) -> dict[str, object]:
    live, attacks = by_class(results.trials)
    rates = results.metrics.apcer_by_species
    worst_first = sorted(grouped(attacks, "species").items(), key=lambda item: -rates[item[0]])
    species = dict(worst_first[:_MOST_PLOTTED])
    drawn = {"all attacks": attacks} | {
        f"{name} ": each for name, each in species.items() if len(species) > 1
    }
    curves = {name: Curve.of(live, each) for name, each in drawn.items() if live and each}
    return {
        "results": results,
        "det": curves and plots.det(curves, [results.metrics], results.threshold),
        "histogram": plots.histogram(live, species, results.threshold),
        "columns": GROUP_COLUMNS,
        "groups": {
            key: {name: group_row(each) for name, each in results.by(key).items()}
            for key in ("split", "sensor")
        },
        "errors": {
            "Attack images that passed": _worst(attacks, results.threshold),
            "Bona fide images that were stopped": _worst(live, results.threshold),
        },
        "silences": Counter(
            trial.reason or "not given" for trial in results.trials if trial.score is None
        ).most_common(),
    }


def _of_several(comparison: Comparison) -> dict[str, object]:
    systems = comparison.systems
    live, attacks = by_class(systems[0].trials)
    curves = {each.system: Curve.of(*by_class(each.trials)) for each in systems if live and attacks}
    return {
        "comparison": comparison,
        "det": curves and plots.det(curves, [each.metrics for each in systems], systems[0].threshold),
        "plots": {title: plots.intervals(each) for title, each in comparison.pairs.items()},
    }


def _worst(trials: Sequence[Trial], threshold: float) -> tuple[int, list[Trial]]:
    wrong = [trial for trial in trials if trial.stopped(threshold) != trial.attack]
    wrong.sort(key=lambda trial: 1 if trial.score is None else -abs(trial.score - threshold))
    return len(wrong), wrong[:_WORST]
