"""Follows the worker's decisions about one group's light, and switches a lamp to match."""

import math
import time
from contextlib import ExitStack, closing, suppress
from random import Random

import structlog

from appliance.decision.light import LONGEST_PULSE, Light, Pulses
from appliance.errors import IrispadError
from appliance.service.lamps import LightSettings, Switch, open_lamp
from appliance.service.process import Stop, in_background
from appliance.wire.decision import LIGHT_OBEYED_FOR, Decision
from appliance.wire.messages import decode
from appliance.wire.sockets import DECISION, RunDir, Subscription

log = structlog.get_logger()

# In seconds.
_LOOK_EVERY = 0.05
_REOPEN_EVERY = 5.0

_NO_LAMP = LightSettings()
_AS_ASKED = Pulses(length=LONGEST_PULSE, period=0.0)


class SafeLight:
    """Applies the light's limits on the host's clock too, as frames may come faster than they were taken."""

    def __init__(self) -> None:
        self._light, self._asked_until, self._has_pulsed = Light(Random()), -math.inf, False

    def hear(self, decision: Decision) -> None:
        self._asked_until = (decision.sent_at or 0) + LIGHT_OBEYED_FOR if decision.light else -math.inf
        if not decision.light:
            self._has_pulsed = False
            self._light.start_over()

    def step(self, now: float) -> bool:
        is_on = self._light.step(now, _AS_ASKED if now <= self._asked_until else None, not self._has_pulsed)
        self._has_pulsed |= is_on
        return is_on


class LightFollower:
    """Follows the light on a thread, inside a `with` block. Calling it returns whether the light is on.

    `group` is the name of the capture: a source's, or that of a camera's views. Set `live` for a camera, so
    that a replay of the same name does not switch its lamp.
    """

    def __init__(self, run_dir: RunDir, group: str | None = None, lamp: LightSettings = _NO_LAMP) -> None:
        self.group, self._run_dir, self._settings = group, run_dir, lamp
        self.live = self._is_on = False
        self._running = in_background(self._follow)
        self._lamp = ExitStack()
        self._switch: Switch | None = None
        self._reopen_at, self._fault = 0.0, ""

    def __enter__(self) -> "LightFollower":
        self._running.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._running.__exit__(None, None, None)

    def __call__(self) -> bool:
        return self._is_on

    def _follow(self, stop: Stop) -> None:
        light = SafeLight()
        with self._lamp, closing(Subscription(self._run_dir, DECISION, capacity=64)) as decisions:
            while not stop.asked:
                self._set(light.step(time.monotonic()))
                if message := decisions.receive(_LOOK_EVERY):
                    with suppress(IrispadError):  # messages from a worker of another version are ignored
                        decision = decode(message[1], Decision)
                        if (decision.door, decision.live) == (self.group, self.live):
                            light.hear(decision)

    def _set(self, is_on: bool) -> None:
        """A lamp that fails does not stop the camera: people can still get in without it."""
        has_changed, self._is_on = is_on != self._is_on, is_on
        try:
            if self._switch is None and self._settings.device and time.monotonic() >= self._reopen_at:
                self._switch, self._fault = self._lamp.enter_context(open_lamp(self._settings)), ""
                log.info("lamp ready", device=str(self._settings.device))
            if self._switch and has_changed:
                self._switch(is_on)
        except (OSError, ValueError, IrispadError) as error:
            self._lamp.close()
            self._switch, self._reopen_at = None, time.monotonic() + _REOPEN_EVERY
            if self._fault != str(error):
                self._fault = str(error)
                log.warning("lamp fault", detail=self._fault)
