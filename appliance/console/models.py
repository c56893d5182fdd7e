"""Models as the installer knows them: by their date, and by what they were fitted on."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from appliance.console.recordings import Recording
from appliance.console.tasks import Fitted
from appliance.console.words import capital, count_of, without_codes
from appliance.errors import IrispadError
from appliance.model.challenge_spec import LightChallengeSpec
from appliance.model.folder import read_manifest
from appliance.model.manifest import Manifest
from appliance.wire.messages import SourceStatus

_CHALLENGE = "It has the light's challenge, so nobody gets in without a light"


@dataclass(frozen=True)
class Installed:
    """A model that is in service, or was."""

    id: str
    manifest: Manifest
    written_at: float  # kept out of the manifest, so that two fits of the same data have one id

    def is_foreign(self, source: SourceStatus) -> bool:
        """Whether that is a camera which it was not fitted on."""
        fitted_on, size = self.manifest.fitted_on, (source.width or 0, source.height or 0)
        return bool(fitted_on and source.live and source.width and not fitted_on.covers(size, source.camera))

    def card(self, sources: Sequence[SourceStatus] = ()) -> dict[str, object]:
        fitted_on = self.manifest.fitted_on
        # Earlier formats do not hold their people's features.
        has_people = fitted_on and fitted_on.method == "commission" and self.manifest.format >= 3
        description = "The starter, which passes no eye"
        if fitted_on:
            attacks = "with" if fitted_on.real_attack_frames else "no"
            people = count_of(fitted_on.people, "person", "people")
            description = f"{people}, {attacks} real attacks, at {fitted_on.equipment}"
            description += ". It asks for no signs of life" * (not self.manifest.presentation.needs_life)
            if any(isinstance(cue, LightChallengeSpec) for cue in self.manifest.cues):
                description += f". {_CHALLENGE}"
            if fitted_on.objection:
                description += f". {capital(fitted_on.objection)}"
        return {
            "id": self.id,
            "date": self.written_at if fitted_on else None,
            "description": description,
            "extendable": bool(has_people) and not any(map(self.is_foreign, sources)),
        }


@lru_cache(4)
def installed(folder: Path, model_id: str) -> Installed | None:
    with suppress(IrispadError, OSError):  # the worker's own folder may be closed to us
        return Installed(model_id, read_manifest(folder), folder.stat().st_mtime)
    return None


@dataclass(frozen=True)
class Draft:
    """A model that has been fitted, and not activated."""

    fitted: Fitted
    folder: Path
    recordings: Sequence[Recording]
    vouched: frozenset[int]  # by the recording's id

    @property
    def outcome(self) -> dict[str, object]:
        """What it changes, by name. Whoever was recorded is either taken in or left out."""
        names = {each.name for each in self.recordings}
        recorded = [each for each in self.fitted.report.subjects if each.name in names]
        return {
            "base": self.fitted.base,
            "fit_to_use": self.fitted.report.fit_to_use,
            "taken_in": [each.name for each in recorded if not each.omitted],
            "left_out": [each.name for each in recorded if each.omitted],
        }

    def card(self, recordings: Sequence[Recording], extending: bool) -> dict[str, object]:
        report, ids = self.fitted.report, {each.name: each.id for each in recordings}
        fitted_on = [each.id for each in self.recordings], bool(self.fitted.base)
        return self.outcome | {
            "id": self.fitted.id,
            "outdated": fitted_on != ([each.id for each in recordings], extending),
            "summary": report.summary,
            "subjects": [
                {
                    "id": ids.get(each.name),
                    "name": each.name,
                    "omitted": each.omitted and without_codes(each.omitted),
                    "may_vouch": each.may_vouch,
                    "vouched": each.vouched,
                    "passed": each.name in report.passed_attacks,
                    "door": each.door
                    and {"gets_in": each.door.wait is not None, "text": capital(each.door.text)},
                }
                for each in report.subjects
            ],
            "filmed": report.filmed,
            "let_in": report.let_in,
            "live": report.live,
            "live_stopped": report.live_stopped,
            "live_unusable": report.live_unusable,
            "live_left_out": report.live_left_out,
            "simulated_attacks": report.rendered_attacks,
            "real_attacks": report.real_attacks,
            "warnings": report.warnings + [f"{_CHALLENGE}."] * self.fitted.has_light_challenge,
            "record_next": [without_codes(each) for each in report.record_next],
        }
