"""The BSIF ensemble: an SVM a scale, and a vote of the strongest (McGrath et al., arXiv:1809.10172)."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from appliance.analysis.extractors import BsifExtractor, Extractor
from appliance.core.arrays import Array
from appliance.core.progress import Progress
from appliance.datasets.cache import cache_key
from appliance.datasets.folds import described, folds_of
from appliance.datasets.samples import Sample, labels_of, thinned
from appliance.errors import IrispadError
from appliance.iris.bsif import SCALES, size_of
from appliance.learning.methods.filter_banks import bank_path, learn_banks, read_bank
from appliance.learning.methods.method import MOST_FITTED, Findings, Fitted, Method
from appliance.learning.methods.recipe import BsifRecipe
from appliance.learning.svm import SvmSettings, fit_svm, rank, search
from appliance.model.classifier import Member
from appliance.model.manifest import BsifSpec, VoteSpec
from appliance.model.model import Model
from appliance.runtime.bsif_runner import BsifRunner, feature_name

_GRID = [
    SvmSettings(components=None, gamma=1e-5 * 15**j, penalty=0.1 * 5**k) for j in range(5) for k in range(6)
]
_FOLDS = 10
_MOST_SEARCHED = 1000  # rows for the search of 30 settings, ten times a scale


class Bsif(Method):
    def __init__(
        self,
        recipe: BsifRecipe,
        training: Sequence[Sample],
        validation: Sequence[Sample],
        cache: Path,
        progress: Progress,
    ) -> None:
        self._recipe, self._scales = recipe, scales_of(recipe)
        super().__init__(recipe, BsifSpec(scales=self._scales), training, cache, progress)
        self._validation = thinned(validation, MOST_FITTED, recipe.seed)
        self._seen += validation
        if validation and len(set(labels_of(validation))) < 2:
            raise IrispadError("the validation split needs both bona fide images and attacks")

    def fit(self) -> Fitted:
        searched = thinned(self.fitted_on, _MOST_SEARCHED, self._seed)
        folds, tested = folds_of(searched, _FOLDS, self._seed), self._validation or searched
        self.compute([*self.fitted_on, *self._validation])
        features, fewer, held_out = (self.features(each) for each in (self.fitted_on, searched, tested))

        def fit_scale(scale: int) -> tuple[Member, Array]:
            name = feature_name(scale)
            settings, out_of_fold = search({name: fewer[name]}, labels_of(searched), folds, _GRID)
            member = fit_svm(name, {name: features[name]}, labels_of(self.fitted_on), settings)
            return member, member.margins(held_out) if self._validation else out_of_fold

        members, margins, attack = {}, {}, labels_of(tested)
        for scale in self._scales:
            members[scale], margins[scale] = fit_scale(scale)
            self._progress("Fitting an SVM for each scale", len(members), len(self._scales))

        by_scale = {scale: float(((each >= 0) == attack).mean()) for scale, each in margins.items()}
        strongest = sorted(self._scales, key=lambda scale: (-by_scale[scale], rank(margins[scale], attack)))
        votes = np.cumsum([margins[scale] >= 0 for scale in strongest], axis=0)
        by_size = {
            size: float(((2 * each >= size) == attack).mean()) for size, each in enumerate(votes, start=1)
        }
        # Among equals, an odd number cannot tie, and more voters give a finer score.
        size = len(strongest) if self._recipe.scales else max(by_size, key=lambda n: (by_size[n], n % 2, n))
        # A tie is an attack, so the member that completes half of the votes decides.
        deciding = np.sort([margins[scale] for scale in strongest[:size]], axis=0)[size // 2]
        findings = Findings(
            validated_on=f"{len(tested)} validation images"
            if self._validation
            else described(folds, searched),
            accuracy_by_scale={scale: by_scale[scale] for scale in strongest},
            accuracy_by_ensemble_size=by_size,
            scales=sorted(strongest[:size]),
            calibration=self._calibration(tested, deciding),
        )
        return Fitted.of([members[scale] for scale in findings.scales], VoteSpec(), findings)

    def model(self, fitted: Fitted) -> Model:
        scales = tuple(fitted.findings.scales)
        return self._model(
            BsifSpec(scales=scales), fitted.classifier, filters={each: self._banks[each] for each in scales}
        )

    @cached_property
    def _banks(self) -> dict[int, Array]:
        sizes, bits, folder = (
            sorted({size_of(scale) for scale in self._scales}),
            self._recipe.bits,
            self._recipe.filters,
        )
        if folder:
            banks = {size: read_bank(folder, size, bits) for size in sizes}
        else:
            self._progress("Learning the filters", 0, 1)
            banks = learn_banks(self.training, sizes, bits, self._seed)
        return {scale: banks[size_of(scale)] for scale in self._scales}

    @property
    def _key(self) -> str:
        return cache_key({scale: bank.tobytes() for scale, bank in self._banks.items()})

    def _sizes(self) -> Mapping[str, int]:
        return {feature_name(scale): 2**self._recipe.bits for scale in self._scales}

    def _start(self) -> Extractor:
        return BsifExtractor(BsifRunner(self._banks))


def scales_of(recipe: BsifRecipe) -> tuple[int, ...]:
    """Those that were asked for, else all that there are filters for."""

    def lack(scale: int) -> str | None:
        size = size_of(scale)
        if recipe.bits >= size * size:
            return f"filters of {size}x{size} give at most {size * size - 1} bits"
        path = recipe.filters and bank_path(recipe.filters, size, recipe.bits)
        return f"{path} does not exist" if path and not path.exists() else None

    possible = tuple(scale for scale in recipe.scales or SCALES if not lack(scale))
    if not possible or possible != (recipe.scales or possible):
        why = next(filter(None, map(lack, recipe.scales or SCALES[::-1])))
        raise IrispadError(why, "Change the scales, the bits or the filters")
    return possible
