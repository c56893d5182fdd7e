"""The tables of an evaluation's presentations, for the terminal and the page alike."""

from collections.abc import Iterator

from appliance.evaluation.metrics import Rate
from appliance.evaluation.presentations import Acceptance, Door, Presentation

ERROR_COLUMNS = ("got in", "error rate", "95% interval", "median wait")
SILENCE_COLUMNS = ("caught", "no response", "95% interval", "longest wait")

FRAMES_ARE_NOT_THE_DOOR = (
    "These rates judge each frame alone, by its texture. They do not say who gets in: "
    "a faithful picture may pass in every frame, and never show life."
)


def error_rows(door: Door) -> dict[str, list[str]]:
    """By `ERROR_COLUMNS`."""
    return {
        name: [
            f"{each.accepted} of {each.presentations}",
            f"{side}PCER {errors.rate:.1%}",
            _interval(errors),
            _seconds(each.median_seconds),
        ]
        for name, side, each, errors, _ in _kinds(door)
    }


def silence_rows(door: Door) -> dict[str, list[str]]:
    """By `SILENCE_COLUMNS`. What did not get in was taken for an attack, or got no response."""
    return {
        name: [
            f"{each.presentations - each.accepted - silent.errors} of {each.presentations}",
            f"{side}PNRR {silent.rate:.1%}",
            _interval(silent),
            _seconds(each.longest_seconds),
        ]
        for name, side, each, _, silent in _kinds(door)
    }


def errors_first(door: Door) -> list[Presentation]:
    return sorted(door.each, key=lambda each: (not each.is_error, each.attack != each.is_error))


def cells_of(presentation: Presentation) -> list[str]:
    """Its file, what it showed, whether it got in, and its outcome."""
    each = presentation
    return [
        each.path + (f" ({each.source})" if each.source else ""),
        f"attack: {each.species}" if each.attack else ": ".join(filter(None, ("bona fide", each.subject))),
        f"after {_seconds(each.wait)}" if each.got_in else "no",
        ": ".join(filter(None, (each.outcome, each.cause))),
    ]


def _kinds(door: Door) -> Iterator[tuple[str, str, Acceptance, Rate, Rate]]:
    """Each row's name, the first letter of its metrics, its presentations, errors and non-responses."""
    counts = door.counts
    if door.bona_fide and counts.bpcer and counts.bpnrr:
        yield "bona fide", "B", door.bona_fide, counts.bpcer, counts.bpnrr
    for name, each in door.by_species.items():
        yield f"attack: {name}", "A", each, counts.apcer_by_species[name], counts.apnrr_by_species[name]


def _interval(rate: Rate) -> str:
    return "{:.1%} to {:.1%}".format(*rate.interval)


def _seconds(wait: float | None) -> str:
    return "none" if wait is None else f"{wait:.2f} s"
