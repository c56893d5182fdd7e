"""The known-answer test: a model must reproduce its stored margins and outlines for simulated eyes."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from appliance.analysis.extractors import Extractor, open_extractor
from appliance.analysis.locators import Locator, open_locator
from appliance.model.model import Model
from appliance.runtime.choice import CPU

# In margins, which unlike scores do not saturate. OpenCV 4 and 5 interpolate differently, and FP16 rounds.
TOLERANCE = 0.1
OUTLINE_TOLERANCE = 0.05  # in iris radii


def known_answer_fault(model: Model, extractor: Extractor) -> str | None:
    try:
        drift = np.abs(np.subtract(_margins(model, extractor), model.known_margins)).max()
        fault = None if drift <= TOLERANCE else f"a margin is off by {drift:.2f}"
    except Exception as error:  # parts that do not fit together fail in numpy or in the runtime
        fault = str(error)
    return fault and f"model {model.id} fails its known-answer test on {extractor.runner.name}: {fault}"


def known_outline_fault(model: Model, locator: Locator) -> str | None:
    try:
        drift = np.abs(np.subtract(_outlines(model, locator), model.known_outlines)).max(initial=0)
        fault = None if drift <= OUTLINE_TOLERANCE else f"an outline is off by {drift:.2f}"
    except Exception as error:
        fault = str(error)
    return fault and f"the locator of model {model.id} fails its known-answer test: {fault}"


def with_known_answers(model: Model) -> Model:
    """Records the known answers of a model that has just been fitted. It gets its id when it is saved."""
    with closing(open_extractor(model, CPU)[0]) as extractor:
        margins, outlines = _margins(model, extractor), _outlines(model, open_locator(model.locator))
    return replace(model, id="unsaved", known_margins=margins, known_outlines=outlines, folder=None)


def _outlines(model: Model, locator: Locator) -> list[float]:
    return [
        round(each, 4) for case in model.cases for each in locator.answers(case.image, case.boundaries.iris)
    ]


def _margins(model: Model, extractor: Extractor) -> list[float]:
    return [
        float(model.classifier.margins(extractor.features(case.image, case.boundaries))[0])
        for case in model.cases
    ]
