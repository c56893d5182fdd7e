"""From pixels and boundaries to named feature vectors."""

from typing import Protocol

from appliance.core.arrays import Array, Image
from appliance.iris.regions import region_tensors
from appliance.model.classifier import Features
from appliance.model.manifest import BsifSpec, VggSpec
from appliance.model.model import Model
from appliance.runtime.bsif_runner import BsifRunner
from appliance.runtime.choice import RuntimeSettings, open_runner
from appliance.runtime.runner import Runner, check_finite
from appliance.wire.geometry import Boundaries

Tensors = dict[str, Array]  # a runner's inputs, by name


class Extractor(Protocol):
    """Preparing and inferring are separate steps, so that each can be timed."""

    runner: Runner

    def prepare(self, image: Image, boundaries: Boundaries | None) -> Tensors: ...

    def infer(self, tensors: Tensors) -> Features:
        features = self.runner.run(tensors)
        # An RBF kernel would turn infinite features into an ordinary margin.
        check_finite(features, "the network's output")
        return features

    def features(self, image: Image, boundaries: Boundaries | None) -> Features:
        return self.infer(self.prepare(image, boundaries))

    def close(self) -> None:
        self.runner.close()


class VggExtractor(Extractor):
    def __init__(self, spec: VggSpec, runner: Runner) -> None:
        self._spec, self.runner = spec, runner

    def prepare(self, image: Image, boundaries: Boundaries | None) -> Tensors:
        if boundaries is None:
            raise ValueError("the regions need boundaries")
        return region_inputs(self._spec, image, boundaries)


class BsifExtractor(Extractor):
    def __init__(self, runner: BsifRunner) -> None:
        self.runner = runner

    def prepare(self, image: Image, boundaries: Boundaries | None) -> Tensors:
        return {"image": image}


def region_inputs(spec: VggSpec, image: Image, boundaries: Boundaries) -> Tensors:
    tensors = region_tensors(image, boundaries, spec.preprocessing)
    return {region: tensors[region] for region in spec.regions}


def open_extractor(model: Model, settings: RuntimeSettings) -> tuple[Extractor, str]:
    """The extractor, which the caller closes, and the reason for its back end."""
    match model.extractor:
        case VggSpec() as spec:
            runner, why = open_runner(model.network, settings, model.how_to_build(settings.precision))
            return VggExtractor(spec, runner), why
        case BsifSpec():
            return BsifExtractor(BsifRunner(model.filters, settings.threads)), "BSIF has no network"
