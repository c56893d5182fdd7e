"""The base of the manifest's tagged unions."""

from msgspec import Struct


class Spec(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="kind"):
    """One kind of a stage, with its parameters."""
