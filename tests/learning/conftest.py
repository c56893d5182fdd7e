import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.support import eye, fresh, write_image


@pytest.fixture(scope="session")
def tiny_vgg(tmp_path_factory):
    """A VGG-16 of a few channels, named as torchvision names it."""
    rng, state, number, channels = np.random.default_rng(0), {}, 0, 3

    def add(name, *shape):
        state[f"{name}.weight"] = rng.normal(0, (2 / np.prod(shape[1:])) ** 0.5, shape).astype(np.float32)
        state[f"{name}.bias"] = np.full(shape[0], 0.01, np.float32)

    for width, depth in zip((4, 4, 8, 8, 8), (2, 2, 3, 3, 3), strict=True):
        for _ in range(depth):
            add(f"features.{number}", width, channels, 3, 3)
            number, channels = number + 2, width
        number += 1
    add("classifier.0", 32, 8 * 7 * 7)
    add("classifier.3", 24, 32)
    save_file(state, path := tmp_path_factory.mktemp("weights") / "vgg.safetensors")
    return path


@pytest.fixture(scope="session")
def glaring_dataset(dataset, tmp_path_factory):
    """`dataset`'s people with bars for attacks, so that even random weights can tell them."""
    folder = tmp_path_factory.mktemp("glaring")
    for number, row in enumerate(dataset.read_text().splitlines()[1:]):
        name, label, _, subject, *_ = row.split(",")
        image = fresh(eye(int(subject.removeprefix("p"))).close_up().image, number)
        # Random weights mostly see brightness, so the bars must change it more than people differ in it.
        bars = 0.6 * (np.arange(len(image)) // 3 % 2)[:, None]
        barred = (image + bars * (255 - image)).astype(np.uint8)
        write_image(folder / name, barred if label == "attack" else image)
    (folder / "list.csv").write_text(dataset.read_text())
    return folder / "list.csv"
