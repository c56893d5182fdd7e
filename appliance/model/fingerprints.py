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
    # Includes the checksum of the empty name if some pictures had no subject.
    subjects: frozenset[int] = frozenset()

    @property
    def names_everyone(self) -> bool:
        return bool(self.subjects) and not self.has_subject("")

    def __sub__(self, other: "Fingerprints") -> "Fingerprints":
        return Fingerprints(self.images - other.images, self.subjects - other.subjects)

    def has_subject(self, name: str) -> bool:
        """Tries each Unicode form of the name, because formats 1 and 2 stored it without normalising."""
        spellings = (name, composed(name), unicodedata.normalize("NFD", name))
        return any(_name_digest(spelling) in self.subjects for spelling in spellings)


def image_digest(image: Image) -> int:
    """A checksum of the pixels, so it stays the same under a new name or another lossless format."""
    return digest_of(image.tobytes())


def subject_digest(name: str) -> int:
    return _name_digest(composed(name))


def _name_digest(name: str) -> int:
    """Ignores case and leading zeros, because Ann is ann, and a spreadsheet turns 007 into 7."""
    return digest_of(re.sub(r"^0+(?=\d)", "", name.casefold()).encode())


def digest_of(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8], "big", signed=True)
