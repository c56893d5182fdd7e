"""`enum.StrEnum`, which Python 3.10 lacks."""

from enum import Enum


class StrEnum(str, Enum):
    def __str__(self) -> str:
        return str(self.value)
