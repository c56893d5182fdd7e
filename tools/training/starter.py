"""Completes a network into a starter model: simulated features, a classifier and known answers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from appliance.analysis.extractors import VggExtractor
from appliance.analysis.inspector import Inspector
from appliance.analysis.known_answers import with_known_answers
from appliance.analysis.locators import open_locator
from appliance.core.arrays import Array
from appliance.core.progress import Progress, silent
from appliance.datasets.parallel import in_processes
from appliance.iris.regions import COMPACT
from appliance.learning.classifier import fit_classifier
from appliance.learning.known_cases import known_cases
from appliance.learning.rows import Rows
from appliance.learning.table import Table
from appliance.model.folder import load_model
from appliance.model.manifest import VggSpec
from appliance.model.model import LocatorModel, Model
from appliance.runtime.onnx_runtime import OnnxRunner
from appliance.simulation.streams import Stream
from tools.training.examples import FAKES, LIMITS, SPECIES, live_eye

_SPEC = VggSpec(preprocessing=COMPACT)
_PEOPLE_A_JOB = 10


def starter_model(
    network: bytes,
    *,
    people: int,
    seed: int,
    species: Sequence[str] = SPECIES,
    progress: Progress = silent,
) -> Model:
    """It keeps the locator of the starter that is installed."""
    locator = load_model().locator
    tables: list[Table] = []
    jobs = [range(people)[first : first + _PEOPLE_A_JOB] for first in range(0, people, _PEOPLE_A_JOB)]
    for done, some in enumerate(in_processes(partial(_tables, network, locator, seed, species), jobs), 1):
        tables += some
        progress("Simulating the reference set", done, len(jobs))
    reference = _rounded(Table.join(tables)).to_reference()
    classifier = fit_classifier(Table.from_reference(reference), progress=progress).classifier
    model = Model("unsaved", _SPEC, network, classifier, LIMITS, None, reference, known_cases(seed), ())
    return with_known_answers(replace(model, locator=locator))


def _rounded(table: Table) -> Table:
    """To within 1.6%, far less than a feature varies. The reference set then packs a third smaller."""

    def rounded(features: Array) -> Array:
        fraction, exponent = np.frexp(features)
        return np.ldexp(np.round(fraction * 64) / 64, exponent)

    return replace(table, features={name: rounded(each) for name, each in table.features.items()})


def _tables(
    network: bytes, locator: LocatorModel, seed: int, species: Sequence[str], people: range
) -> list[Table]:
    inspector = Inspector(open_locator(locator), LIMITS)
    extractor, tables = VggExtractor(_SPEC, OnnxRunner(network, threads=1)), []
    for index in people:
        rng = Stream.REFERENCE.rng(seed, index)
        live = live_eye(rng)
        attack = FAKES[species[index % len(species)]](live, rng)
        if rows := list(Rows(inspector, extractor, rng).pair(live, attack)):
            tables.append(Table.of(rows, index))
    return tables
