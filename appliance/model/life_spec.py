"""The life cue's numbers, as the manifest stores them. docs/life.md explains the rule."""

from typing import Annotated

from msgspec import Meta

from appliance.model.spec import Spec

_Positive = Annotated[float, Meta(gt=0)]


class LifeSpec(Spec, frozen=True, kw_only=True, tag="life"):
    """The iris must stretch with its pupil. A share is the texture's move over that of the pupil's edge."""

    least_move: _Positive = 0.015  # iris radii
    longest_move: _Positive = 3.0  # seconds
    longest_gap: _Positive = 0.5  # seconds between two usable frames of an unbroken view
    fastest: _Positive = 0.8  # iris radii a second: a strong reflex reaches about 0.5
    most_surge: _Positive = 3.0  # the speed between two frames, over the mean speed of the move
    # A move is cut into this many stages, so that a few swapped prints cannot imitate it.
    stages: Annotated[int, Meta(ge=2)] = 5

    # For each ring, from the pupil outwards. Real outer rings give from 0.4, and a print gives 0.
    least_shares: tuple[float, float, float] = (0.35, 0.25, 0.25)
    most_shares: tuple[float, float, float] = (1.1, 1.35, 2.0)  # a magnifier gives more
    # A part that is measured precisely must not be clearly below these.
    least_middle_share: float = 0.5  # a sparse lens gives less, and a real middle ring from 0.65
    least_sector_share: float = 0.35
    # These limits are shares of the move of the pupil's edge.
    most_squeeze: float = 0.35  # a stretch along one axis alone gives about 0.6
    most_zoom: float = 0.5  # the limbus's move in the image, in the same direction
    most_bend: float = 0.3  # the warp that is neither flat nor a stretch

    most_faded: float = 0.25  # an edge that moves gives 0, and one picture that fades into another up to 1
    fade_error: float = 0.005  # iris radii of a real move that may be wrongly measured as a cross-fade

    memory: _Positive = 10.0  # seconds for which a refused move, and the pupil's widest size, are remembered
    # A wider pupil would put the outer ring where some real irises hardly move, and keep those people out.
    most_remembered: _Positive = 0.47  # iris radii
    lasts: _Positive = 1.5  # seconds for which an iris that has shown life is accepted
