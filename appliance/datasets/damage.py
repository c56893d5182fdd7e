"""The words for files that could not be read. Each file has one cause, so that causes count files."""

from collections.abc import Sequence

from appliance.core.plurals import counted

WHAT_WAS_USED = "The rest of a damaged file was used, and a file that could not be read at all was left out."


def one_cause(causes: Sequence[str]) -> list[str]:
    """From those of one file's damaged parts. It is empty for a sound file."""
    if len(causes) < 2:
        return list(causes)
    return [f"{causes[0]} (and {counted(len(causes) - 1, 'more damaged part')})"]


def unreadable_files(count: int) -> str:
    return f"{counted(count, 'file')} could not be read, in whole or in part. {WHAT_WAS_USED}"
