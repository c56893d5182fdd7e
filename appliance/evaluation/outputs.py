"""The files that an evaluation writes."""

import re
from collections.abc import Sequence
from pathlib import Path

from appliance.core.outputs import check_output, staged
from appliance.errors import IrispadError, needs_extra
from appliance.evaluation.comparison import Comparison, compare
from appliance.evaluation.results import Results
from appliance.evaluation.score_files import write_scores
from appliance.evaluation.systems import System, names_of


class Outputs:
    """Made before the scoring, so that a path that cannot be written is refused first."""

    def __init__(
        self,
        systems: Sequence[System],
        datasets: Sequence[Path],
        report: Path | None,
        scores: Path | None,
        force: bool,
    ) -> None:
        self._report, self._datasets, self._force = report, datasets, force
        self._score_files = _one_for_each(scores, names_of(systems)) if scores else []
        self.paths = [*filter(None, [report]), *self._score_files]
        given = [path.resolve() for path in (*self.paths, *datasets, *(each.path for each in systems))]
        for path in self.paths:
            if given.count(path.resolve()) > 1:
                raise IrispadError(f"{path} is given twice", "Give each output a file of its own")
            check_output(path, force)
        if report:
            with needs_extra("report"):
                from appliance.evaluation.report import render
            self._render = render

    def write(self, results: Sequence[Results]) -> Results | Comparison:
        """Returns one system's results, or the comparison of several."""
        # The scores come first, since a comparison may be refused.
        for path, each in zip(self._score_files, results, strict=False):
            with staged(path, self._force) as draft:
                write_scores(draft, each)
        outcome = compare(results) if len(results) > 1 else results[0]
        if self._report:
            with staged(self._report, self._force) as draft:
                draft.write_text(self._render(outcome, self._datasets), encoding="utf-8")
        return outcome


def _one_for_each(path: Path, names: list[str]) -> list[Path]:
    if len(names) == 1:
        return [path]
    return [path.with_stem("-".join([path.stem, *re.findall(r"\w+", name)])) for name in names]
