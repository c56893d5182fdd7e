"""The frame rates at which the life cue works."""

LEAST_FPS, MOST_FPS = 5, 120
_MARGIN = 1.1  # a nominal rate is seldom exact


def rate_problem(fps: float) -> str | None:
    """Why the life cue cannot use this rate, as the end of a sentence. None if it can."""
    if LEAST_FPS / _MARGIN <= fps <= MOST_FPS * _MARGIN:
        return None
    return f"{round(fps, 1) or fps:g} frames a second, and the life cue needs {LEAST_FPS} to {MOST_FPS}"
