"""The files that go with `check`'s images: overlays, explanations, contours and masks."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from appliance.errors import IrispadError
from appliance.sources import osiris

_MARKS = re.compile(r"(#\d+(-[^#]*)?)?(#eye2)?$")  # of a page, a view and a second eye


class Kind(NamedTuple):
    suffix: str
    keeps_extension: bool  # of the image, before the suffix

    def stem(self, image: Path) -> str:
        return image.name if self.keeps_extension else image.stem

    def among(self, images: list[Path], folder: Path | None) -> set[Path]:
        """Those that are this kind of file for another of them, as an earlier run left them in `folder`."""
        if not folder:
            return set()
        stems, inside = set(map(self.stem, images)), folder.resolve()
        return {
            image
            for image in images
            if (stem := image.name.removesuffix(self.suffix)) != image.name
            and (stem in stems or _MARKS.sub("", stem) in stems)
            and image.resolve().is_relative_to(inside)
        }


CONTOURS, MASK = Kind(osiris.SUFFIX, False), Kind(osiris.MASK_SUFFIX, False)
OVERLAY, EXPLANATION = Kind(".png", True), Kind(".explained.png", True)


class Companions:
    """Each image's own file in `folder`. Images of the same name keep their subfolders there."""

    def __init__(self, images: list[Path], folder: Path | None, kind: Kind) -> None:
        self.folder, self._suffix = folder, kind.suffix
        self._stems = {image: folder / kind.stem(image) for image in images} if folder else {}
        if folder and len(set(self._stems.values())) < len(self._stems):
            root = os.path.commonpath([image.resolve().parent for image in images])
            self._stems = {
                image: folder / image.resolve().parent.relative_to(root) / kind.stem(image)
                for image in images
            }
        if shared := [file for file, count in Counter(self).items() if count > 1]:
            raise IrispadError(
                f"two of the images would share {shared[0]}", "Rename one, or check them separately"
            )

    def __iter__(self) -> Iterator[Path]:
        return map(self.of, self._stems)

    def of(self, image: Path, part: str = "") -> Path:
        return Path(f"{self._stems[image]}{part}{self._suffix}")
