"""What a locator says about one eye."""

from msgspec import Struct

from appliance.iris.cover import Cover
from appliance.wire.geometry import Boundaries


class Sighting(Struct, frozen=True):
    boundaries: Boundaries
    cover: Cover | None = None  # from a locator that sees lids and glare
    doubtful: bool = False  # the boundaries may not be this eye's
