"""Iris presentation attack detection between an NIR camera and a recognition system."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from appliance.client import Client as Client
    from appliance.decision.locks import Lockout as Lockout
    from appliance.detector import Detector as Detector
    from appliance.errors import IrispadError as IrispadError
    from appliance.notebook import commission as commission
    from appliance.notebook import evaluate as evaluate
    from appliance.notebook import score as score
    from appliance.notebook import train as train
    from appliance.runtime.choice import RuntimeSettings as RuntimeSettings
    from appliance.wire.decision import Decision as Decision
    from appliance.wire.decision import Reason as Reason
    from appliance.wire.decision import Verdict as Verdict
    from appliance.wire.events import Outcome as Outcome
    from appliance.wire.events import PresentationEnded as PresentationEnded
    from appliance.wire.geometry import Boundaries as Boundaries
    from appliance.wire.geometry import Circle as Circle
    from appliance.wire.geometry import Ellipse as Ellipse
    from appliance.wire.prompt import PromptCode as PromptCode

# Each is imported when first used, so that the client needs only numpy, pyzmq and msgspec.
_MODULES = {
    "Boundaries": "wire.geometry",
    "Circle": "wire.geometry",
    "Client": "client",
    "Decision": "wire.decision",
    "Detector": "detector",
    "Ellipse": "wire.geometry",
    "IrispadError": "errors",
    "Lockout": "decision.locks",
    "Outcome": "wire.events",
    "PresentationEnded": "wire.events",
    "PromptCode": "wire.prompt",
    "Reason": "wire.decision",
    "RuntimeSettings": "runtime.choice",
    "Verdict": "wire.decision",
    "commission": "notebook",
    "evaluate": "notebook",
    "score": "notebook",
    "train": "notebook",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return list(_MODULES)
