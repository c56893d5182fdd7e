"""From what the user typed to a source."""

import re
from pathlib import Path

from appliance.errors import IrispadError
from appliance.simulation import clips
from appliance.sources.camera import CameraSettings, open_camera
from appliance.sources.datasets import LIST_SUFFIXES
from appliance.sources.images import IMAGE_SUFFIXES, files_in, open_images
from appliance.sources.source import Picture, Source, check_file, text_of
from appliance.sources.video import open_video


def camera_device(text: str) -> Path | None:
    """The device, if `text` names a camera. A file or folder called `0` is `./0`."""
    if re.fullmatch("[0-9]+", text):
        return Path(f"/dev/video{text}")
    return Path(text) if text.startswith(("/dev/video", "/dev/v4l/")) or Path(text).is_char_device() else None


def open_source(text: str, camera: CameraSettings) -> Source:
    if simulator := re.fullmatch("simulator(?::([0-9]+))?", text):
        images = clips.door(seed=int(simulator[1] or 0))
        return Source("simulator", (Picture(image, index / clips.FPS) for index, image in enumerate(images)))
    if device := camera_device(text):
        return open_camera(device, camera)
    return open_path(Path(text))


def open_path(path: Path) -> Source:
    """A video, a still or a folder of stills."""
    if path.is_dir():
        if not (images := files_in(path, IMAGE_SUFFIXES)):
            raise IrispadError(f"{path} holds no images")
        return open_images(text_of(path.resolve().name or "/"), images)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        check_file(path)
        return open_images(text_of(path), [path])
    if path.suffix.lower() in LIST_SUFFIXES:
        raise IrispadError(f"{path} is a list, not a stream", "Give a video, or a folder of images")
    return open_video(path)
