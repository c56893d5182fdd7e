import numpy as np
import onnx
import pytest

from appliance.iris.regions import REGIONS, Preprocessing, region_tensors
from appliance.runtime.onnx_runtime import OnnxRunner
from appliance.training.graph import branches_graph
from appliance.training.starter import starter_model
from tests.support import eye

torch = pytest.importorskip("torch", reason="training needs the `train` extra")

from appliance.training.torch_side.branches import Architecture, Branch  # noqa: E402
from appliance.training.torch_side.starter_network import train_starter_network  # noqa: E402
from appliance.training.torch_side.trainer import Schedule  # noqa: E402


@pytest.mark.parametrize("architecture", [Architecture(), Architecture(4, (2, 2, 4, 4, 4))])
def test_the_graph_computes_what_torch_does(architecture):
    torch.manual_seed(0)
    tensors = region_tensors(eye().image, eye().boundaries, Preprocessing())
    branches = {region: Branch(architecture, 2) for region in REGIONS}
    for region, branch in branches.items():
        for _ in range(20):  # so that batch normalisation has something to fold
            branch(torch.from_numpy(tensors[region]))
    graph = branches_graph({region: branch.export() for region, branch in branches.items()}, Preprocessing())
    onnx.checker.check_model(onnx.load_from_string(graph), full_check=True)
    features = OnnxRunner(graph).run(tensors)
    for region, branch in branches.items():
        expected = branch.features(torch.from_numpy(tensors[region])).detach().numpy()
        assert features[f"{region}_features"] == pytest.approx(expected, rel=1e-3, abs=1e-4)


def test_training_is_seeded_and_gives_a_model_that_starts():
    def train(seed):
        schedule = Schedule(epochs=2, batch=8)
        return train_starter_network(
            people=12, architecture=Architecture(4, (1, 1)), schedule=schedule, seed=seed
        )

    network = train(0)
    assert network == train(0) != train(1)
    model = starter_model(network, people=30, seed=0)
    model.start().close()
    assert np.isfinite(model.known_margins).all()
