from dataclasses import replace

import numpy as np
import onnx
import pytest

from appliance.analysis.analyser import Analyser
from appliance.core.progress import silent
from appliance.datasets.lists import read_entries
from appliance.datasets.samples import survey
from appliance.errors import IrispadError
from appliance.iris.regions import COMPACT, REGIONS, Preprocessing, region_tensors
from appliance.learning.methods.vgg import PREPROCESSING
from appliance.learning.networks import imagenet
from appliance.learning.networks.batches import Schedule, dataset_loader
from appliance.learning.networks.graph import branches_graph, pooled_branches
from appliance.model.folder import load_model
from appliance.model.manifest import VggSpec
from appliance.model.model import LocatorModel
from appliance.runtime.onnx_runtime import OnnxRunner
from tests.support import eye
from tools.training.starter import starter_model

torch = pytest.importorskip("torch", reason="training needs the `train` extra")

from appliance.learning.torch_side import checkpoint, trainer  # noqa: E402
from appliance.learning.torch_side.branches import TorchRunner  # noqa: E402
from tools.training.starter_branch import WIDTHS, StarterBranch  # noqa: E402
from tools.training.starter_network import Examples, train_starter_network  # noqa: E402


@pytest.mark.parametrize(
    ("widths", "preprocessing"), [(WIDTHS, COMPACT), ((4, 8, 8, 16, 32), Preprocessing())]
)
def test_the_graph_computes_what_torch_does(widths, preprocessing):
    torch.manual_seed(0)
    tensors = region_tensors(eye().image, eye().boundaries, preprocessing)
    branches = {region: StarterBranch(widths, 2) for region in REGIONS}
    for region, branch in branches.items():
        for _ in range(20):  # so that batch normalisation has something to fold
            branch.features(torch.from_numpy(tensors[region]))
    graph = branches_graph({region: branch.export() for region, branch in branches.items()}, preprocessing)
    onnx.checker.check_model(onnx.load_from_string(graph), full_check=True)
    for runner in (OnnxRunner(graph), TorchRunner(pooled_branches(graph), "cpu")):
        features = runner.run(tensors)
        for region, branch in branches.items():
            expected = branch.eval().features(torch.from_numpy(tensors[region])).detach().numpy()
            assert features[f"{region}_features"] == pytest.approx(expected, rel=1e-3, abs=1e-4)


def plain_vgg(path, tensor):
    """From the file alone, standardised as ImageNet was. The border round the input is mid-grey."""
    from safetensors.torch import load_file

    state, functional = load_file(path), torch.nn.functional
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    x = (functional.pad(torch.from_numpy(tensor), [1] * 4) / 2 + 0.5 - mean) / deviation
    for block in ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28)):
        for n in block:
            x = functional.conv2d(
                x, state[f"features.{n}.weight"], state[f"features.{n}.bias"], padding=min(n, 1)
            ).relu()
        x = functional.max_pool2d(x, 2)
    for name in ("pre_logits.fc1", "pre_logits.fc2", "classifier.0", "classifier.3"):
        if f"{name}.weight" in state:
            x = functional.linear(
                x.flatten(1), state[f"{name}.weight"].flatten(1), state[f"{name}.bias"]
            ).relu()
    return x.numpy()


@pytest.mark.parametrize("real", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_vgg_19_branch_gives_pytorchs_second_dense_layer(tiny_vgg, real):
    path = imagenet.find_weights(imagenet.HUB_NAMES["vgg16"]) if real else tiny_vgg
    weights = imagenet.read_weights(path, "vgg19")
    assert ([len(block) for block in weights.blocks], weights.features) == (
        [2, 2, 4, 4, 4],
        4096 if real else 24,
    )
    inputs = {"outer": region_tensors(eye().image, eye().boundaries, PREPROCESSING["paper"])["outer"]}
    expected = plain_vgg(path, inputs["outer"])
    assert expected.max() > 0.1
    graph = branches_graph({"outer": weights}, PREPROCESSING["paper"])
    for runner in (OnnxRunner(graph, 2), TorchRunner({"outer": weights}, "cpu")):
        assert runner.run(inputs)["outer_features"] == pytest.approx(expected, abs=1e-3)


def test_weights_come_from_either_kind_of_file_or_the_error_says_why(tiny_vgg, tmp_path):
    from safetensors.torch import load_file

    torch.save(load_file(tiny_vgg), tmp_path / "vgg.pth")
    pairs = zip(
        *(imagenet.read_weights(path, None).arrays for path in (tiny_vgg, tmp_path / "vgg.pth")), strict=True
    )
    assert all(np.array_equal(*pair) for pair in pairs)
    torch.save({"features.0.weight": torch.ones(1), "features.0.bias": torch.ones(1)}, tmp_path / "other.pth")
    (tmp_path / "cut.safetensors").write_bytes(tiny_vgg.read_bytes()[:999])
    for name, cause in (
        ("other.pth", "not a VGG"),
        ("cut.safetensors", "damaged"),
        ("gone.pth", "does not exist"),
    ):
        with pytest.raises(IrispadError, match=cause):
            imagenet.read_weights(imagenet.find_weights(str(tmp_path / name)), None)


def test_training_is_seeded_and_gives_a_model_that_starts():
    def train(seed):
        return train_starter_network(Examples.simulated(3, seed), epochs=2, seed=seed, widths=(4, 8))

    network = train(0)
    assert network == train(0) != train(1)
    model = starter_model(network, people=20, seed=0)
    Analyser(model).close()
    assert np.isfinite(model.known_margins).all()


def test_the_starters_training_resumes_to_the_same_network_and_draws_only_once(tmp_path, monkeypatch):
    def dying(_, done, total):
        if done == 2:
            raise KeyboardInterrupt

    def train(**more):
        examples = Examples.cached(tmp_path / "work", 1, 0)
        return train_starter_network(examples, epochs=20, seed=0, widths=(4, 8), **more)

    with pytest.raises(KeyboardInterrupt):
        train(checkpoint=tmp_path / "state.pt", progress=dying)
    monkeypatch.delattr(Examples, "simulated")
    steps = []
    assert (
        train(checkpoint=tmp_path / "state.pt", progress=lambda _, done, total: steps.append(done)) == train()
    )
    assert steps[0] > 1


def test_an_interrupted_training_resumes_to_the_same_weights(dataset, tmp_path, monkeypatch):
    samples = [
        each
        for each in survey(read_entries(dataset)[:18], LocatorModel(), print, silent)
        if each.found.boundaries
    ]
    schedule, starts = Schedule(2, 6, 1e-3, 0.01), {"whole": StarterBranch((4, 8), 2).export()}
    loader = dataset_loader(samples, VggSpec(preprocessing=Preprocessing(), regions=("whole",)), schedule, 0)
    asked = []

    def dying(first):
        asked.append(first)
        for step, batch in enumerate(loader.batches(first), start=first):
            if step == 4 and not first:
                raise KeyboardInterrupt
            yield batch

    def train(loader, state):
        return trainer.train_branches(starts, loader, schedule, 0, state)["whole"].export().arrays

    monkeypatch.setattr(checkpoint, "_EVERY", 0)
    with pytest.raises(KeyboardInterrupt):
        train(replace(loader, batches=dying), tmp_path / "state.pt")
    resumed = train(replace(loader, batches=dying), tmp_path / "state.pt")
    assert asked[1] > 0
    assert all(np.array_equal(*pair) for pair in zip(resumed, train(loader, None), strict=True))


def test_multipliers_balance_the_classes(dataset):
    entries = [each for each in read_entries(dataset)[:18] if not each.attack or each.species == "print"]
    loader = dataset_loader(
        survey(entries, load_model().locator, print, silent),
        VggSpec(preprocessing=Preprocessing()),
        Schedule(1, 48, 1e-3, 0.01),
        0,
    )
    tensors, classes = next(loader.batches(0))
    assert (loader.counts, np.bincount(classes).tolist()) == ([9, 9], [9, 9])
    assert len(np.unique(tensors["whole"], axis=0)) == 18
