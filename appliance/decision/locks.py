"""Limits the tries that an attacker gets."""

import math
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Struct

from appliance.errors import IrispadError

_Seconds = Annotated[float, Meta(gt=0, le=30 * 86_400)]


class Lockout(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The rule for locks: `attacks` attacks in `within` seconds lock a door for `seconds`.

    Each further lock lasts twice as long as the one before, up to `longest`.
    """

    attacks: Annotated[int, Meta(ge=0, le=1000)] = 5  # presentations; 0 never locks
    within: _Seconds = 120.0
    seconds: _Seconds = 30.0
    longest: _Seconds = 3600.0
    reset_after: _Seconds = 3600.0  # this long after a lock's end, the next lock is short again

    def __post_init__(self) -> None:
        """msgspec checks the limits only when it decodes, and a program may make a `Lockout` itself."""
        for field in msgspec.structs.fields(self):
            value = getattr(self, field.name)
            try:
                msgspec.convert(np.asarray(value).tolist(), field.type)
            except msgspec.ValidationError as error:
                raise IrispadError(f"a lockout's `{field.name}` cannot be {value!r}", str(error)) from None


DEFAULT_LOCKOUT = Lockout()


class Lock(Struct):
    """One group's attacks, on its clock. An accepted eye does not reset them: it may be the attacker's."""

    attacks: list[float] = []  # when each began
    count: int = 0  # locks in a row
    until: float = 0.0

    @property
    def is_clear(self) -> bool:
        return not (self.attacks or self.count)

    def left(self, now: float) -> float:
        return max(self.until - now, 0.0)

    def count_attack(self, now: float, rule: Lockout) -> bool:
        """Returns whether the attack begins a lock. One during a lock cannot get in, so it is not counted."""
        if self.left(now) or not rule.attacks:
            return False
        self.attacks.append(now)
        if len(self.attacks) < rule.attacks:
            return False
        seconds = min(math.ldexp(rule.seconds, min(self.count, 64)), max(rule.longest, rule.seconds))
        self.attacks, self.count, self.until = [], self.count + 1, now + seconds
        return True

    def expire(self, now: float, rule: Lockout) -> None:
        self.attacks = [each for each in self.attacks if now - each <= rule.within]
        if now - self.until > rule.reset_after:
            self.count = 0
