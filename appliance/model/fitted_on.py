"""What a model was fitted on, as the manifest stores it."""

from msgspec import Struct

from appliance.model.typical import Typical
from appliance.wire.frame import SIMULATOR


class FittedOn(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The user's data that made the model fit to pass eyes."""

    people: int
    frames: int
    real_attack_frames: int
    thin: bool  # fewer people than `commission` asks for
    frame_sizes: tuple[tuple[int, int], ...]  # width, height
    cameras: tuple[str, ...] = ()  # empty where the data did not say
    method: str = "commission"  # or the one that `train` was given
    typical: tuple[Typical, ...] = ()  # of each person, to compare later visitors with
    # Why the model is not fit to use, without people's names. Being thin by request is not a flaw..
    flaws: tuple[str, ...] = ()

    @property
    def equipment(self) -> str:
        sizes = ", ".join(f"{width}x{height}" for width, height in self.frame_sizes)
        return f"{sizes} from {', '.join(self.cameras)}" if self.cameras else sizes

    @property
    def objection(self) -> str | None:
        """Its flaws, in words that follow "the model is"."""
        return f"not fit to use: {'; '.join(self.flaws)}" if self.flaws else None

    @property
    def simulated(self) -> bool:
        return self.cameras == (SIMULATOR,)

    def covers(self, size: tuple[int, int], camera: str | None) -> bool:
        """Whether the model was fitted on this frame size and camera.

        A source that gives no camera name may be the real camera, but is never taken for the simulator.
        """
        unknown = not (self.simulated or (camera and self.cameras))
        return size in self.frame_sizes and (unknown or camera in self.cameras)
