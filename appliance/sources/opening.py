"""From a path to a source."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from appliance.core.files import check_file, files_in, text_of
from appliance.errors import IrispadError
from appliance.sources import recordings
from appliance.sources.camera_settings import CameraSettings
from appliance.sources.images import IMAGE_SUFFIXES, is_still, open_images, read_pictures
from appliance.sources.source import Picture, Source, Unreadable
from appliance.sources.video import open_video

LIST_SUFFIXES = frozenset({".csv", ".tsv", ".txt"})
AS_SAVED = CameraSettings()


def open_path(path: Path, name: str | None = None, camera: CameraSettings = AS_SAVED) -> Source:
    """Opens a recording, a video, a still or a folder of stills.

    The `camera`'s depth, crop and views apply, except to a recording, which was saved with them applied.
    """
    if path.is_dir():
        source = open_images(name or text_of(path.resolve().name or "/"), stills_in(path), camera.bits)
    elif path.suffix.lower() == recordings.SUFFIX:
        source = recordings.open_recording(path, name)
        return replace(source, name=name or source.name)
    elif path.suffix.lower() in LIST_SUFFIXES:
        raise IrispadError(f"{path} is a list, not a stream", "Give a video, or a folder of images")
    elif is_still(path):
        check_file(path)
        source = open_images(name or text_of(path), [path], camera.bits)
    else:
        source = open_video(path, camera.bits, camera.fps)
    return replace(source, name=name or source.name, pictures=_views(source.pictures, path, camera))


def stills_in(folder: Path) -> list[Path]:
    files = files_in(folder)
    if stills := [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES]:
        return stills
    others = [suffix for suffix, _ in Counter(file.suffix for file in files if file.suffix).most_common(3)]
    raise IrispadError(f"{folder} holds no images" + f", only {' and '.join(others)} files" * bool(others))


def pictures_in(path: Path, camera: CameraSettings = AS_SAVED) -> Iterator[Picture]:
    """The pictures of one file. Any damage is an error."""
    return _all_readable(contents_of(path, camera))


def contents_of(path: Path, camera: CameraSettings = AS_SAVED) -> Iterator[Picture | Unreadable]:
    """The pictures of one file, and its damaged parts. A file without a readable picture is an error."""
    check_file(path)
    contents = open_path(path, camera=camera).pictures
    before: list[Unreadable] = []
    for each in contents:
        if isinstance(each, Picture):
            yield from itertools.chain(before, [each], contents)
            return
        before.append(each)
    if before:
        raise before[0].error


def pictures_of_still(path: Path, camera: CameraSettings = AS_SAVED) -> Iterator[Picture]:
    """The still's pages, eyes and views. A picture's `source` is the name of its view, if it has one."""
    return _all_readable(_views(read_pictures(path, camera.bits), path, camera))


def _all_readable(pictures: Iterator[Picture | Unreadable]) -> Iterator[Picture]:
    for picture in pictures:
        if isinstance(picture, Unreadable):
            raise picture.error
        yield picture


def _views(
    pictures: Iterator[Picture | Unreadable], path: Path, camera: CameraSettings
) -> Iterator[Picture | Unreadable]:
    for picture in pictures:
        if isinstance(picture, Unreadable):
            yield picture
            continue
        try:
            whole = camera.of(picture.image)
            views = [(name, view.of(whole)) for name, view in camera.views.items()] or [("", whole)]
        except IrispadError as error:
            named = IrispadError(f"{picture.path or path}: {error.cause}", error.fix)
            if not picture.path:
                raise named from error
            yield Unreadable(picture.path, named, picture.sequence)
        else:
            yield from (replace(picture, image=image, source=name or picture.source) for name, image in views)
