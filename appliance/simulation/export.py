"""Writes simulated eyes to disk."""

import csv
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from msgspec.structs import astuple

from appliance.core.arrays import Image
from appliance.simulation import clips
from appliance.simulation.attacks import RENDERERS
from appliance.simulation.camera import Camera
from appliance.simulation.eye import photograph
from appliance.simulation.person import Person
from appliance.simulation.streams import Stream
from appliance.simulation.variation import vary
from appliance.wire.frame import SIMULATOR

CODECS = {".mp4": ("mpeg4", "yuv420p"), ".mkv": ("ffv1", "gray"), ".avi": ("ffv1", "gray")}
_MOST_THREADS = 8  # each takes about 50 MB
_LIST = "simulated.csv"
_HEADER = "path,label,species,subject,pupil_x,pupil_y,pupil_r,iris_x,iris_y,iris_r"


def write_dataset(folder: Path, people: int, images: int, seed: int, done: Callable[[int], None]) -> None:
    """`images` live stills of each person, and an attack for each, the species in turn."""
    rows = [_HEADER.split(",")]
    write = partial(_write_person, folder, images, seed)
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _MOST_THREADS)) as pool:
        try:
            for number, some in enumerate(pool.map(write, range(people)), start=1):
                rows += some
                done(number)
        finally:
            pool.shutdown(cancel_futures=True)  # after Ctrl-C, nothing more is written
    with (folder / _LIST).open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def _write_person(folder: Path, images: int, seed: int, number: int) -> list[list[str]]:
    """Returns their rows."""
    rng, rows = Stream.DATASET.rng(seed, number), []
    camera, person, subject = Camera(), Person.random(rng), f"seed{seed}_person{number:03}"
    for index in range(images):
        species = list(RENDERERS)[(number * images + index) % len(RENDERERS)]
        live = photograph(person, camera, rng)
        attack = RENDERERS[species](photograph(person, camera, rng), rng)
        for labelled, path, labels in (
            (live, f"bona_fide/{subject}/{index:03}.png", ["bona_fide", ""]),
            (attack, f"attack/{species}/{subject}_{index:03}.png", ["attack", species]),
        ):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            _write_png(folder / path, vary(labelled, rng).image)
            circles = (*astuple(labelled.boundaries.pupil), *astuple(labelled.boundaries.iris))
            rows.append([path, *labels, subject, *(f"{value:.1f}" for value in circles)])
    return rows


def _write_png(path: Path, image: Image) -> None:
    """It says that it is simulated, so that no fit takes it for real."""
    from PIL import Image as Pillow
    from PIL.PngImagePlugin import PngInfo

    (info := PngInfo()).add_text("Source", SIMULATOR)
    Pillow.fromarray(image).save(path, pnginfo=info, compress_level=1)


def is_simulated_dataset(folder: Path) -> bool:
    """Whether it holds nothing but what `write_dataset` put there."""
    if not (folder / _LIST).is_file():
        return False
    lines = (folder / _LIST).read_text(errors="replace").splitlines()
    ours = {_LIST, *(line.split(",")[0] for line in lines)}
    return all(str(path.relative_to(folder)) in ours for path in folder.rglob("*") if not path.is_dir())


def write_clip(path: Path, frames: int, seed: int, done: Callable[[int], None]) -> None:
    import av

    camera, (codec, pixels) = Camera(), CODECS[path.suffix.lower()]
    with av.open(str(path.absolute()), "w") as container:
        container.metadata["comment"] = SIMULATOR
        stream = container.add_stream(codec, clips.FPS, {"qmax": "3"})
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = camera.width, camera.height, pixels
        for index, image in zip(range(frames), clips.door(seed), strict=False):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "gray")))
            done(index + 1)
        container.mux(stream.encode())
