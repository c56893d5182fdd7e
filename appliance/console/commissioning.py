"""Guided commissioning: record, fit, try, activate."""

import itertools
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Literal

from appliance.console import actions, tasks
from appliance.console.models import Draft, Installed, installed
from appliance.console.recordings import WANTED, Recordings
from appliance.console.words import error_text
from appliance.console.work import Work
from appliance.core.files import text_of
from appliance.errors import IrispadError
from appliance.learning.targets import MIN_PEOPLE
from appliance.model.store import Store
from appliance.runtime.choice import RuntimeSettings
from appliance.wire.decision import Decision, Judged

Page = Literal["record", "report", "done"]

PATIENCE = 2 * 3600  # seconds without an action, after which unfinished work is discarded

_ALLOWED = {  # the actions of each step
    "record": {"record", "remove", "restore", "keep", "extend", "fit", "open", "discard", "previous"},
    "recording": {"stop", "remove", "keep"},
    "fitting": {"stop", "keep"},
    "report": {"fit", "vouch", "try", "activate", "open", "keep", "discard"},
    "trying": {"stop", "activate", "keep"},
    "done": {"extend", "previous"},
}


class Commissioning:
    """It works in `folder`, which it first clears. `log` hears what becomes of the recordings."""

    def __init__(
        self, folder: Path, archive: Path, runtime: RuntimeSettings, log: Callable[[str], None]
    ) -> None:
        self._runtime, self._store, self._log, self._lock = runtime, Store.find(), log, RLock()
        self._recordings, self._drafts = Recordings(folder, archive), folder / "drafts"
        self._fits = itertools.count()
        self._page: Page = "record"  # where the installer is while nothing runs
        self._extending = False
        self._draft: Draft | None = None
        self._activated: dict[str, object] | None = None  # the outcome of the last draft to go into service
        self._work = Work(self._noting)
        self._notice: tuple[Literal["good", "bad"], str] | None = None
        self.acted_at = time.monotonic()
        self._finish("The last console did not end in order.")

    def __enter__(self) -> "Commissioning":
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._finish()

    @property
    def unfinished(self) -> bool:
        return bool(self._recordings.all)

    def hear(self, judged: Judged) -> None:
        with self._noting():
            self._recordings.add(judged)

    def tick(self) -> None:
        """Ends a recording that is complete, and a commissioning that was abandoned."""
        with self._noting():
            if self._recordings.current and self._recordings.current.is_due:
                self._recordings.end()
            if self._recordings.listed and time.monotonic() - self.acted_at > PATIENCE:
                self.acted_at = time.monotonic()
                self._finish(f"Nothing was done for {PATIENCE // 3600} hours.")

    def act(self, action: actions.Action) -> None:
        """Ignores an action that this step does not allow: it came twice, or from a page that is behind."""
        with self._noting():
            if action.__struct_config__.tag in _ALLOWED.get(self._step, ()):
                self.acted_at, self._notice = time.monotonic(), None
                self._do(action)

    def now(self) -> tuple[dict[str, object], dict[str, list[Decision]] | None]:
        """What the page shows of it and, during a trial, the new model's decisions."""
        with self._lock:
            previous = self._previous
            shown = {
                "step": self._step,
                "recordings": [each.card() for each in self._recordings.listed],
                "keep": self._recordings.keep,
                "archive": text_of(self._recordings.archive),
                "extending": self._extending,
                "wanted": WANTED,
                "min_people": MIN_PEOPLE,
                "progress": self._work.progress,
                "draft": self._draft and self._draft.card(self._recordings.all, self._extending),
                "previous": previous and previous.card(),
                "activated": self._activated,
                "notice": self._notice,
            }
            return shown, self._work.trial

    @property
    def _step(self) -> str:
        return "recording" if self._recordings.current else self._work.step or self._page

    @property
    def _previous(self) -> Installed | None:
        """After a step back there is none: the link then leads to the model that was given up."""
        folder = None if self._store.went_back else self._store.linked("previous")
        return installed(folder, text_of(folder.name)) if folder else None

    def _do(self, action: actions.Action) -> None:
        recordings, draft = self._recordings, self._draft
        vouched = draft.vouched if draft else frozenset()
        match action:
            case actions.Record():
                recordings.begin(action.name, action.species, action.cameras)
            case actions.Stop():
                self._work.stop()
                recordings.end()
            case actions.Remove() if recording := recordings.find(action.id):
                recordings.remove(recording)
            case actions.Restore() if recording := recordings.find(action.id):
                recordings.restore(recording)
            case actions.Keep():
                recordings.keep = action.keep
            case actions.Extend():
                self._extending, self._page = action.extend, "record"
            case actions.Fit():
                self._fit(vouched)
            case actions.Vouch() if (recording := recordings.find(action.id)) and not recording.species:
                self._fit(vouched | {action.id} if action.vouched else vouched - {action.id})
            case actions.Open() if draft or action.step == "record":
                self._page = action.step
            case actions.Try() if draft:
                self._work.start("trying", tasks.try_out, draft.folder, done=lambda _: None)
            case actions.Activate() | actions.Discard() if action.keep not in (None, recordings.keep):
                raise IrispadError('"Keep the recordings" was changed on another page, so nothing was done')
            case actions.Activate() if draft and draft.fitted.id == action.model:
                self._activate(draft)
            case actions.Previous() if self._previous and self._previous.id == action.model:
                self._work.start("switching", tasks.switch, None, None, self._runtime, done=self._went_back)
            case actions.Discard():
                self._finish()

    def _fit(self, vouched: frozenset[int]) -> None:
        """The last model, and whom it vouches for, stay until this one is there."""
        recordings, folder = self._recordings.all, self._drafts / str(next(self._fits))
        vouched &= {each.id for each in recordings}

        def done(fitted: tasks.Fitted) -> None:
            if self._draft:
                shutil.rmtree(self._draft.folder, ignore_errors=True)
            self._draft, self._page = Draft(fitted, folder, recordings, vouched), "report"

        files = [
            tasks.Recorded(each.name, each.path, bool(each.species), each.id in vouched)
            for each in recordings
        ]
        self._work.start("fitting", tasks.fit, files, folder, self._extending, done=done)

    def _activate(self, draft: Draft) -> None:
        def done(warning: str | None) -> None:
            self._activated, problems = draft.outcome, [warning] if warning else []
            try:
                self._finish()
            except (IrispadError, OSError) as error:
                problems.append(f"{error_text(error)} The recordings are still here: press Commission again.")
            self._page = "done"
            if problems:
                self._notice = ("bad", " ".join([*problems, self._notice[1] if self._notice else ""]))

        if not draft.outcome["taken_in"]:
            raise IrispadError("nobody was added, so there is nothing to activate")
        try:
            self._recordings.check_archive()
        except IrispadError as error:
            raise IrispadError(
                f"the model was not changed, because the recordings cannot be kept: {error.cause}",
                'Put that right, or untick "Keep the recordings"',
            ) from error
        self._work.start("switching", tasks.switch, draft.folder, draft.fitted.base, self._runtime, done=done)

    def _went_back(self, warning: str | None) -> None:
        self._page = "record"
        self._notice = ("bad", warning) if warning else ("good", "The earlier model is back in service.")

    def _finish(self, why: str = "") -> None:
        self._work.stop()
        self._draft, self._page, self._extending = None, "record", False
        shutil.rmtree(self._drafts, ignore_errors=True)
        if fate := self._recordings.finish():
            self._log(text := text_of(f"{why} {fate}".strip()))
            self._notice = ("bad" if why else "good", text)

    @contextmanager
    def _noting(self) -> Iterator[None]:
        """Holds the lock, and turns an error into the page's notice."""
        with self._lock:
            try:
                yield
            except (IrispadError, OSError) as error:
                self._notice = ("bad", error_text(error))
