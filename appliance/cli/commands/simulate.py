from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.display.output import out
from appliance.cli.options import Force, Seed, positive
from appliance.core.outputs import check_output, staged
from appliance.core.terminal import plain, progress_bar
from appliance.errors import IrispadError
from appliance.simulation import clips, export
from appliance.sources.images import IMAGE_SUFFIXES
from appliance.sources.video import VIDEO_SUFFIXES


def simulate(
    path: Annotated[
        Path, typer.Argument(metavar="OUT", help="A folder for a dataset; .mp4, .mkv or .avi for a clip.")
    ],
    people: Annotated[int, typer.Option(min=1, help="In a dataset.")] = 10,
    images: Annotated[int, typer.Option(min=1, help="Live stills of each person, and as many attacks.")] = 6,
    seconds: Annotated[float, typer.Option(callback=positive, help="Of a clip.")] = clips.SECONDS,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Write a simulated dataset, with its true circles, or a clip of people and attacks at a door."""
    if path.suffix.lower() in export.CODECS:
        frames = max(round(seconds * clips.FPS), 1)
        check_output(path, force)
        with staged(path, force) as draft, progress_bar() as progress:
            export.write_clip(draft, frames, seed, lambda done: progress("Drawing frames", done, frames))
        out.print(f"Wrote {frames} simulated frames to {plain(path)}:")
        for frame in range(frames):
            if frame == 0 or clips.truth_at(frame) != clips.truth_at(frame - 1):
                out.print(f"{frame:>6}  {clips.truth_at(frame)}")
    elif path.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
        raise IrispadError(
            f"cannot write {path.suffix}", f"Give a folder, or a file ending in {', '.join(export.CODECS)}"
        )
    else:
        check_output(path, force, export.is_simulated_dataset)
        with staged(path, force, export.is_simulated_dataset) as draft, progress_bar() as progress:
            export.write_dataset(
                draft, people, images, seed, lambda done: progress("Drawing people", done, people)
            )
        out.print(f"Wrote {2 * people * images} simulated images of {people} people to {plain(path)}")
