"""Local and global regions, VGG branches and a fused SVM (Nguyen et al., Sensors 18(8):2601, 2018)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

import msgspec
import numpy as np

from appliance.analysis.extractors import Extractor, VggExtractor
from appliance.core.arrays import Array
from appliance.core.progress import Progress
from appliance.datasets.cache import cache_key
from appliance.datasets.folds import described, folds_of
from appliance.datasets.samples import Sample, labels_of, thinned
from appliance.errors import needs_extra
from appliance.iris.regions import COMPACT, Preprocessing
from appliance.learning.methods.fusion import Fuser, Searches
from appliance.learning.methods.method import Findings, Fitted, Method
from appliance.learning.methods.recipe import Fusion, VggRecipe
from appliance.learning.networks import imagenet
from appliance.learning.networks.batches import Schedule, dataset_loader
from appliance.learning.networks.graph import BranchWeights, branches_graph, feature_name, pooled_branches
from appliance.learning.table import Kind, Origin, Table
from appliance.model.folder import load_model
from appliance.model.manifest import VggSpec
from appliance.model.model import Model
from appliance.runtime.onnx_runtime import OnnxRunner

# The canvas gives the iris's bounding box the network's own 224 pixels.
PREPROCESSING = {"compact": COMPACT, "paper": Preprocessing(ring=(224, 224), box=224, canvas=252)}
SCHEDULES = {
    "compact": Schedule(epochs=6, batch=32, learning_rate=3e-4, weight_decay=0.01),
    "paper": Schedule(epochs=10, batch=32, learning_rate=1e-3, weight_decay=5e-4, optimiser="sgd"),
}

_FOLDS = 5
_MOST_SEARCHED = 2000  # rows for the cross-validation
_MOST_REFERENCE = 5000


class Vgg(Method):
    def __init__(
        self, recipe: VggRecipe, training: Sequence[Sample], cache: Path, progress: Progress
    ) -> None:
        self._recipe = recipe
        preprocessing = msgspec.structs.replace(PREPROCESSING[recipe.method], channels=recipe.channels)
        self._spec = VggSpec(preprocessing=preprocessing, regions=recipe.regions)
        super().__init__(recipe, self._spec, training, cache, progress)
        asked = {"epochs": recipe.epochs, "batch": recipe.batch, "learning_rate": recipe.learning_rate}
        self._schedule = replace(SCHEDULES[recipe.method], **{k: v for k, v in asked.items() if v})  # type: ignore[arg-type]
        self._starts, self._origin = starting_weights(recipe)
        self._searches: Searches = {}

    def learn(self) -> None:
        if not (self._recipe.frozen or self._path("network.npz").exists()):
            self._file.clear()  # on a GPU, no two trainings give quite the same network
            self._fine_tune()

    def fit(self, regions: Sequence[str] = (), fusion: Fusion | None = None) -> Fitted:
        """The recipe's classifier, or another on the same branches."""
        searched, frozen = self._searched, self._recipe.frozen
        folds = folds_of(searched, _FOLDS, self._seed)
        fitted, fewer = ((self.features(each), labels_of(each)) for each in (self.fitted_on, searched))
        heads = {} if frozen else dict(np.load(self._path("heads.npz")))
        self._progress("Fitting the classifier", 0, 1)
        fused = Fuser(self._recipe, fitted, fewer, folds, heads, self._searches).fit(
            regions or self._recipe.regions, fusion or self._recipe.fusion
        )
        unseen = [n for n, each in enumerate(searched) if frozen or each.group in self._untuned]
        findings = Findings(
            choices=fused.choices,
            validated_on=described(folds, searched) if fused.choices else "",
            calibration=self._calibration([searched[n] for n in unseen], fused.margins[unseen]),
        )
        return Fitted.of(fused.members, fused.combiner, findings, **fused.arrays)

    def model(self, fitted: Fitted) -> Model:
        network = branches_graph(self._branches(), self._spec.preprocessing)
        return self._model(self._spec, fitted.classifier, network=network, reference=self._reference())

    def discard_network(self) -> None:
        self._path("network.npz").unlink(missing_ok=True)  # the paper's takes 1.7 GB

    @cached_property
    def _key(self) -> str:
        tuning = () if self._recipe.frozen else (self._schedule, self._training_key())
        return cache_key(self._spec, self._origin, *tuning)

    def _path(self, suffix: str) -> Path:
        return self._cache / f"{self._key}.{suffix}"

    def _sizes(self) -> Mapping[str, int]:
        return {feature_name(region): start.features for region, start in self._starts.items()}

    def _start(self) -> Extractor:
        if find_spec("torch") and self._recipe.method == "paper":
            from appliance.learning.torch_side.branches import TorchRunner
            from appliance.learning.torch_side.trainer import device

            if device() != "cpu":
                return VggExtractor(self._spec, TorchRunner(self._branches(), device()))
        return VggExtractor(
            self._spec, OnnxRunner(branches_graph(self._branches(), self._spec.preprocessing))
        )

    def _branches(self) -> Mapping[str, BranchWeights]:
        if self._recipe.frozen:
            return self._starts
        with np.load(self._path("network.npz")) as saved:
            arrays = iter(saved.values())
            return {region: start.with_arrays(arrays) for region, start in self._starts.items()}

    def _fine_tune(self) -> None:
        with needs_extra("train"):
            from appliance.learning.torch_side.trainer import train_branches
        tuned = [each for each in self.training if each.group not in self._untuned]
        loader, checkpoint = dataset_loader(tuned, self._spec, self._schedule, self._seed), self._path("pt")
        branches = train_branches(
            self._starts, loader, self._schedule, self._seed, checkpoint, self._progress
        )
        heads = {region: np.column_stack(branch.export_head()) for region, branch in branches.items()}
        np.savez(self._path("heads.npz"), **heads)  # type: ignore[arg-type]
        np.savez(
            self._path("draft.npz"), *(array for each in branches.values() for array in each.export().arrays)
        )
        self._path("draft.npz").replace(self._path("network.npz"))
        checkpoint.unlink(missing_ok=True)

    @cached_property
    def _searched(self) -> list[Sample]:
        return thinned(self.fitted_on, _MOST_SEARCHED, self._seed)

    @cached_property
    def _untuned(self) -> set[int]:
        """Subjects who set the threshold. On those that the network has learned, its margins are too good."""
        if self._target_bpcer is None:
            return set()
        folds = folds_of(self._searched, _FOLDS, self._seed)
        return {sample.group for sample, fold in zip(self._searched, folds, strict=True) if fold == 0}

    def _reference(self) -> dict[str, Array]:
        """For `commission --base` to fit on. The paper's features are too long for its novelty term."""
        if self._recipe.method == "paper":
            return {}
        samples = thinned(self.fitted_on, _MOST_REFERENCE, self._seed)
        kinds = np.where(labels_of(samples), Kind.REAL_ATTACK, Kind.LIVE)
        groups = folds_of(samples, 10, self._seed)
        return Table(
            self.features(samples), kinds, groups, np.full(len(samples), Origin.REFERENCE)
        ).to_reference()


def check_ready(recipe: VggRecipe) -> None:
    """So that missing weights or a missing torch show before the dataset is read."""
    if not recipe.frozen:
        with needs_extra("train"):
            import torch  # noqa: F401
    starting_weights(recipe)


def starting_weights(recipe: VggRecipe) -> tuple[dict[str, BranchWeights], object]:
    """Each region's, and something that tells them from any others."""
    if recipe.method == "compact":
        starter = load_model()
        branches = pooled_branches(starter.network)
        return {region: branches[region] for region in recipe.regions}, starter.id
    path = imagenet.find_weights(recipe.weights or imagenet.HUB_NAMES[recipe.backbone or "vgg19"])
    origin = (str(path.resolve()), path.stat().st_mtime_ns, recipe.backbone)
    return dict.fromkeys(recipe.regions, imagenet.read_weights(path, recipe.backbone)), origin
