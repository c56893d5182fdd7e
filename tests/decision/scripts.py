"""Pieces of scripts for a `ScriptedDoor` at its usual rate."""

import pytest

FPS = 10
GONE = "." * (2 * FPS + 1)
ATTACK, VISIT = "aaaa" + GONE, "b" * 12 + GONE

both_routes = pytest.mark.parametrize("requested", [False, True])


def got_in(decisions):
    return any(each.accepted for each in decisions)
