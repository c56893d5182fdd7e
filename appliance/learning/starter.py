"""Completes a network into a starter model: simulated features, a classifier and known answers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import cv2

from appliance.analysis.extractors import VggExtractor
from appliance.analysis.inspector import Inspector
from appliance.analysis.known_answers import with_known_answers
from appliance.analysis.locators import open_locator
from appliance.core.progress import Progress, silent
from appliance.datasets.parallel import in_processes
from appliance.learning.classifier import fit_classifier
from appliance.learning.networks.examples import COMPACT, FAKES, live_eye
from appliance.learning.rows import Rows
from appliance.learning.table import Table
from appliance.model.folder import load_model
from appliance.model.manifest import VggSpec
from appliance.model.model import Case, LocatorModel, Model
from appliance.model.quality_limits import QualityLimits
from appliance.runtime.onnx_runtime import OnnxRunner
from appliance.simulation.attacks import RENDERERS
from appliance.simulation.camera import Camera
from appliance.simulation.eye import photograph
from appliance.simulation.person import Person
from appliance.simulation.streams import Stream

_SPEC = VggSpec(preprocessing=COMPACT)
_LIMITS = QualityLimits(min_sharpness_if_pale=0.6)
_PEOPLE_A_JOB = 10


def starter_model(
    network: bytes,
    *,
    people: int,
    seed: int,
    species: Sequence[str] = tuple(FAKES),
    progress: Progress = silent,
) -> Model:
    """It keeps the locator of the starter that is installed."""
    locator = load_model().locator
    jobs = [range(people)[first : first + _PEOPLE_A_JOB] for first in range(0, people, _PEOPLE_A_JOB)]
    tables = []
    for done, some in enumerate(in_processes(partial(_tables, network, locator, seed, species), jobs), 1):
        tables += some
        progress("Simulating the reference set", done, len(jobs))
    reference = Table.join(tables).to_reference()
    classifier = fit_classifier(Table.from_reference(reference), progress=progress).classifier
    model = Model("unsaved", _SPEC, network, classifier, _LIMITS, None, reference, known_cases(seed), ())
    return with_known_answers(replace(model, locator=locator))


def _tables(
    network: bytes, locator: LocatorModel, seed: int, species: Sequence[str], people: range
) -> list[Table]:
    inspector = Inspector(open_locator(locator), _LIMITS)
    extractor, tables = VggExtractor(_SPEC, OnnxRunner(network, threads=1)), []
    for index in people:
        rng = Stream.REFERENCE.rng(seed, index)
        live = live_eye(rng)
        attack = FAKES[species[index % len(species)]](live, rng)
        if rows := list(Rows(inspector, extractor, rng).pair(live, attack)):
            tables.append(Table.of(rows, index))
    return tables


def known_cases(seed: int) -> list[Case]:
    """A live eye and each species, blurred a little so that OpenCV's versions resample them alike."""
    rng = Stream.REFERENCE.rng(seed)
    live = photograph(Person.random(rng), replace(Camera(), width=300, height=300), rng)
    labelled_images = [live, *(render(live, rng) for render in RENDERERS.values())]
    return [
        Case(cv2.GaussianBlur(labelled.image, (0, 0), 0.8), labelled.boundaries)
        for labelled in labelled_images
    ]
