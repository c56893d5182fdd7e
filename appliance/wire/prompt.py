"""What to tell the person at the door. No prompt reveals why a fake was refused."""

from msgspec import Struct

from appliance.wire.str_enum import StrEnum


class PromptCode(StrEnum):
    LOOK_AT_CAMERA = "look_at_camera"
    COME_CLOSER = "come_closer"
    CENTRE_EYE = "centre_eye"
    OPEN_EYE = "open_eye"
    AVOID_GLARE = "avoid_glare"
    HOLD_STILL = "hold_still"
    BLINK = "blink"  # no longer given, but stored recordings have it
    CLOSE_EYES = "close_eyes"
    LOOK_NEAR_THEN_FAR = "look_near_then_far"
    STEP_AWAY = "step_away"
    WAIT = "wait"
    ASK_FOR_HELP = "ask_for_help"
    THANK_YOU = "thank_you"


class Prompt(Struct, frozen=True):
    code: PromptCode
    text: str

    def __str__(self) -> str:
        return self.text


PROMPTS = {
    code: Prompt(code, text)
    for code, text in {
        PromptCode.LOOK_AT_CAMERA: "Look into the camera",
        PromptCode.COME_CLOSER: "Come closer",
        PromptCode.CENTRE_EYE: "Bring your eye to the middle",
        PromptCode.OPEN_EYE: "Open your eye wide",
        PromptCode.AVOID_GLARE: "Tilt your head a little, or take off your glasses",
        PromptCode.HOLD_STILL: "Hold still",
        PromptCode.CLOSE_EYES: "Close your eyes for a moment, then open them",
        PromptCode.LOOK_NEAR_THEN_FAR: "Look near, then far",
        PromptCode.STEP_AWAY: "Step away for a moment, then try again",
        PromptCode.WAIT: "Please wait, or ask for help",
        PromptCode.ASK_FOR_HELP: "Please ask for help",
        PromptCode.THANK_YOU: "Thank you",
    }.items()
}
