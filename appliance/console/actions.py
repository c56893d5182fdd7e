"""What the page may ask for. Each can arrive twice, or late, and do no harm."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from appliance.core.limits import MAX_SOURCES
from appliance.wire.frame import Name

Species = Literal["print", "textured_lens", "artificial_eye", "other"]


class _Action(Struct, frozen=True, tag_field="action", tag=str.lower, forbid_unknown_fields=True):
    pass


class Record(_Action, frozen=True):
    cameras: Annotated[frozenset[str], Meta(min_length=1, max_length=MAX_SOURCES)]
    name: Annotated[str, Meta(max_length=80)] = ""
    species: Species | None = None


class Stop(_Action, frozen=True):
    """Ends the recording, the fit or the trial."""


class Remove(_Action, frozen=True):
    id: int


class Restore(_Action, frozen=True):
    id: int


class Keep(_Action, frozen=True):
    """Whether the recordings outlive this commissioning."""

    keep: bool


class Extend(_Action, frozen=True):
    """Whether the people are added to the model in service."""

    extend: bool


class Fit(_Action, frozen=True):
    pass


class Vouch(_Action, frozen=True):
    """For a person who has been seen to wear no lens. It fits again."""

    id: int
    vouched: bool = True


class Open(_Action, frozen=True):
    step: Literal["record", "report"]


class Try(_Action, frozen=True):
    pass


class Activate(_Action, frozen=True):
    model: str  # the one whose report was read
    keep: bool | None = None  # what the page's question said would become of the recordings


class Previous(_Action, frozen=True):
    model: str


class Discard(_Action, frozen=True):
    """The recordings and the fitted model."""

    keep: bool | None = None  # as in `Activate`


class Unlock(_Action, frozen=True):
    group: Name


class Light(_Action, frozen=True):
    """Tries the door's light."""


class Show(_Action, frozen=True):
    """For the simulator."""

    scene: str


Action = (
    Record
    | Stop
    | Remove
    | Restore
    | Keep
    | Extend
    | Fit
    | Vouch
    | Open
    | Try
    | Activate
    | Previous
    | Discard
    | Unlock
    | Light
    | Show
)
