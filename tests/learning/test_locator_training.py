import numpy as np
import pytest

from appliance.runtime.onnx_runtime import OnnxRunner
from appliance.wire.geometry import Ellipse

torch = pytest.importorskip("torch")

from tools.training.locator.augment import Dice, Views  # noqa: E402
from tools.training.locator.corpus import SIDE, draw_corpus  # noqa: E402
from tools.training.locator.networks import Finder, Outliner  # noqa: E402
from tools.training.locator.trainer import Trainer  # noqa: E402


@pytest.mark.parametrize(("kind", "size"), [(Finder, 128), (Outliner, 96)])
def test_the_exported_graph_computes_what_was_trained(kind, size):
    torch.manual_seed(0)
    network, views = kind(), torch.randn(4, 1, size, size)
    network(views)  # which gives the batch norms statistics of their own
    expected = network.eval()(views[:1])
    outputs = OnnxRunner(network.export()).run({"view": views[:1].numpy()}).values()
    for output, tensor in zip(outputs, expected if kind is Outliner else [expected], strict=True):
        assert output == pytest.approx(tensor.detach().numpy()[:, : output.shape[1]], abs=1e-5)


def test_labels_follow_their_views():
    torch.manual_seed(0)
    ellipse, dice = Ellipse(75, 68, 30, 20, 0.5), Dice(16, torch.device("cpu"))
    picture = 255 * (np.hypot(*ellipse.to_unit(*np.indices((SIDE, SIDE))[::-1])) < 1)
    cuts = Views(SIDE / 2 + 3 * dice.normal(2), dice.uniform(50, 60), dice)
    views = cuts.cut(torch.tensor(picture).expand(16, 1, -1, -1), 96, framed=False)
    terms = cuts.terms(torch.tensor(ellipse.terms).float().expand(16, 2, -1))
    for view, (label, _) in zip(views, terms, strict=True):
        radius = np.hypot(
            *Ellipse.from_terms(label).mapped(48, 47.5, 47.5).to_unit(*np.indices((96, 96))[::-1])
        )
        assert ((view[0].numpy() > 0.5) == (radius < 1))[np.abs(radius - 1) > 0.05].all()


@pytest.mark.slow
def test_a_seed_fixes_the_weights():
    one, again, other = (Trainer(draw_corpus(20, 0), 20, 4, seed).fit(3) for seed in (0, 0, 1))
    assert one == again != other
