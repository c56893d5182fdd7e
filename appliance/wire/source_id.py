"""What tells one source, or one group of sources, from another."""

from typing import NamedTuple, Protocol


class _FromSource(Protocol):
    @property
    def source(self) -> str: ...
    @property
    def requested(self) -> bool: ...
    @property
    def live(self) -> bool: ...


class SourceId(NamedTuple):
    """A source's identity. A camera, a replay and requests are different sources, even under one name."""

    name: str
    requested: bool
    live: bool

    @classmethod
    def of(cls, message: _FromSource) -> "SourceId":
        """Of a frame, a decision or an event."""
        return cls(message.source, message.requested, message.live)
