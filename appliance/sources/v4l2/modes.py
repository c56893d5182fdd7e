"""What a camera offers, and the best of it for an iris."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from appliance.core.limits import MAX_PIXELS
from appliance.sources.camera_settings import CameraSettings
from appliance.sources.v4l2.formats import FORMATS

USUAL_FPS = 30.0
_ENOUGH_FPS = 25.0
_ENOUGH_ROWS = 400  # for an iris of 200 pixels, with its margins
_ENOUGH_PIXELS = 1920 * 1200  # more only cost time
SAME_FPS = 0.5  # 29.97 is 30


@dataclass(frozen=True)
class Mode:
    format: str
    width: int
    height: int
    rates: tuple[float, ...] = ()  # the fastest first; none if the driver does not say
    or_smaller: bool = False  # the driver takes a range of sizes, and this is the largest
    index: int | None = field(default=None, compare=False)  # its place in the driver's list of sizes

    @property
    def size(self) -> str:
        return f"{'up to ' * self.or_smaller}{self.width}x{self.height}"

    def rate_for(self, fps: float) -> float | None:
        """The slowest that is fast enough, else the fastest."""
        return min((rate for rate in self.rates if rate >= fps - SAME_FPS), default=self.fastest)

    @property
    def fastest(self) -> float | None:
        return max(self.rates, default=None)

    def __str__(self) -> str:
        return f"{self.format} {self.size}" + (f" at {self.fastest:g} fps" if self.fastest else "")


def best_mode(modes: Sequence[Mode], settings: CameraSettings) -> Mode | None:
    """The best mode that we can read and that meets the settings, or None."""
    choices = [mode for mode in modes if not mode.or_smaller]
    if settings.width and settings.height:  # a range's rates are those of its largest size
        choices += [
            Mode(mode.format, settings.width, settings.height)
            for mode in modes
            if mode.or_smaller and settings.width <= mode.width and settings.height <= mode.height
        ]
    return max((mode for mode in choices if _meets(mode, settings)), key=merit, default=None)


def _meets(mode: Mode, settings: CameraSettings) -> bool:
    asked = ((settings.format, mode.format), (settings.width, mode.width), (settings.height, mode.height))
    too_slow = settings.fps and mode.fastest and mode.fastest < settings.fps - SAME_FPS
    return (
        mode.format in FORMATS
        and all(wanted in (None, given) for wanted, given in asked)
        and not too_slow
        and mode.width * mode.height <= MAX_PIXELS
    )


def merit(mode: Mode) -> tuple[float, ...]:
    """Ranks a mode: enough rows, then enough frames, then no compression, which smooths the texture."""
    pixels = mode.width * mode.height
    return (
        min(mode.height, _ENOUGH_ROWS),
        min(mode.fastest or _ENOUGH_FPS, _ENOUGH_FPS),
        not FORMATS[mode.format].compressed,
        pixels if pixels <= _ENOUGH_PIXELS else -pixels,
        -list(FORMATS).index(mode.format),
    )


def on_offer(modes: Sequence[Mode], settings: CameraSettings, most: int = 8) -> str:
    """Lists the modes for an error message, starting with those nearest to the settings."""

    def nearness(mode: Mode) -> tuple[object, ...]:
        same = (mode.format == settings.format) + (
            mode.width == settings.width or mode.height == settings.height
        )
        return (True, same, merit(mode)) if mode.format in FORMATS else (False,)

    names = [
        f"{mode}{'' if mode.format in FORMATS else ' (which we cannot read)'}"
        for mode in sorted(modes, key=nearness, reverse=True)
    ]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
