"""What every source of frames has in common."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from appliance.core.arrays import Image
from appliance.core.files import text_of
from appliance.core.limits import MAX_NAME
from appliance.errors import IrispadError
from appliance.wire.decision import Decision, Eye, Reason, Verdict
from appliance.wire.frame import Frame
from appliance.wire.prompt import PROMPTS, PromptCode


@dataclass(frozen=True)
class Picture:
    image: Image
    sequence: int
    time: float  # seconds into the source
    path: str | None = None
    source: str | None = None  # where one device or file holds several
    camera: str | None = None
    age: float = 0.0  # seconds that it waited in a camera's driver
    due: float | None = None  # seconds into a recording, whose sources each keep their own `time`
    recorded: Decision | None = None
    eye: Eye | None = None  # as an ISO record labels it


@dataclass(frozen=True)
class Unreadable:
    """A file in a folder, or a part of a video, that could not be read. The source continues after it."""

    path: str
    error: IrispadError
    sequence: int = 0

    def decision(self, source: str, model: str) -> Decision:
        return Decision(
            source=source,
            sequence=self.sequence,
            verdict=Verdict.UNDECIDED,
            reason=Reason.UNREADABLE,
            prompt=PROMPTS[PromptCode.ASK_FOR_HELP],
            model=model,
            path=self.path,
            detail=text_of(str(self.error)),
        )


@dataclass(frozen=True)
class Source:
    """Its device or file stays open until `pictures` is exhausted or dropped."""

    name: str
    pictures: Iterator[Picture | Unreadable]
    live: bool = False
    length: int | None = None  # in pictures; a video's own estimate
    warning: str | None = None  # why the life cue will pass nobody in it

    def frame(self, picture: Picture, run: str = "file") -> Frame:
        group = self.name[:MAX_NAME] if picture.source else None  # the views of one camera
        if picture.recorded:  # so that a recorded restart is replayed as a restart
            run, group = f"{run}:{picture.recorded.run}", picture.recorded.group
        return Frame.of(
            picture.image,
            source=(picture.source or self.name)[:MAX_NAME],
            run=run[:MAX_NAME],
            sequence=picture.sequence,
            live=self.live,
            stream_time=picture.time,
            sent_at=max(time.monotonic() - picture.age, 0),
            camera=picture.camera,
            group=group,
            requested=bool(picture.recorded and picture.recorded.requested),
            path=picture.path,
            light=picture.recorded.light if picture.recorded else None,
        )
