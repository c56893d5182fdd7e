"""Checksums of the pictures and the subjects that a model was fitted on, so that no test reuses them."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass

from appliance.core.arrays import Image
from appliance.core.files import composed


@dataclass(frozen=True)
class Fingerprints:
    images: frozenset[int] = frozenset()
    subjects: frozenset[int] = frozenset()  # with that of the empty name, if some pictures named nobody

    @property
    def names_everyone(self) -> bool:
        return bool(self.subjects) and not self.has_subject("")

    def __sub__(self, other: "Fingerprints") -> "Fingerprints":
        return Fingerprints(self.images - other.images, self.subjects - other.subjects)

    def has_subject(self, name: str) -> bool:
        """Formats 1 and 2 hold a name's checksum as its accents happened to be spelled."""
        spellings = (name, composed(name), unicodedata.normalize("NFD", name))
        return any(_name_digest(spelling) in self.subjects for spelling in spellings)


def image_digest(image: Image) -> int:
    """Of the pixels, so it survives a new name or another lossless format."""
    return digest_of(image.tobytes())


def subject_digest(name: str) -> int:
    return _name_digest(composed(name))


def _name_digest(name: str) -> int:
    """A spreadsheet turns 007 into 7, and Ann is ann."""
    return digest_of(re.sub(r"^0+(?=\d)", "", name.casefold()).encode())


def digest_of(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8], "big", signed=True)
