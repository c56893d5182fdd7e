"""An explanation as one picture."""

import io

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from appliance.analysis.grounds import Grounds
from appliance.core.arrays import Array
from appliance.wire.decision import Verdict

_Colour = tuple[int, int, int]

_SIZE, _GAP, _PANEL = (1240, 780), 24, 400  # in pixels
_INK, _QUIET, _FAINT = (27, 36, 48), (86, 98, 115), (230, 233, 238)
_RED, _BLUE, _GREEN, _AMBER = (213, 50, 20), (0, 114, 200), (0, 130, 90), (180, 100, 0)
_OUTLINE, _MASK = (40, 230, 130), (255, 200, 0)
_CLOSE_UP = 1.3  # iris radii
_LEAST_SCALE = 0.2  # of the heat's colours, so that a picture in which nothing matters stays grey
_STOPS = {
    "svm": "the SVM, which finds it like the attacks that it knows",
    "novelty": "the novelty test: it is unlike any live eye that the model knows",
    "softmax": "the networks' own heads",
    "vote": "the vote of the BSIF scales",
}


class _Page:
    def __init__(self) -> None:
        self.image = Pillow.new("RGB", _SIZE, "white")
        self.pen = ImageDraw.Draw(self.image)

    def write(
        self, x: float, y: float, text: str, size: int = 16, colour: _Colour = _INK, anchor: str = "la"
    ) -> None:
        self.pen.text((x, y), text, colour, ImageFont.load_default(size), anchor)

    def paste(self, x: int, y: int, pixels: Array) -> None:
        self.image.paste(Pillow.fromarray(pixels.astype(np.uint8)), (x, y))


def draw(grounds: Grounds) -> bytes:
    page, decision = _Page(), grounds.decision
    colour = {Verdict.BONA_FIDE: _GREEN, Verdict.ATTACK: _RED, Verdict.UNDECIDED: _AMBER}[decision.verdict]
    score = "" if decision.score is None else f", score {decision.score:.2f}"
    page.write(_GAP, 16, f"{decision.verdict}{score}", 28, colour)
    page.write(_SIZE[0] - _GAP, 26, f"model {decision.model}", 14, _QUIET, "ra")
    page.write(_GAP, 54, _why(grounds))
    _eye(page, grounds, top=120)
    _checks(page, grounds, left=3 * _GAP + 2 * _PANEL, top=120)
    if grounds.regions:
        _regions(page, grounds, top=600)
    elif grounds.shares:
        _scales(page, grounds.shares, top=600)
    buffer = io.BytesIO()
    page.image.crop((0, 0, _SIZE[0], _SIZE[1] if grounds.regions or grounds.shares else 544)).save(
        buffer, "png"
    )
    return buffer.getvalue()


def _why(grounds: Grounds) -> str:
    if reason := grounds.decision.reason:
        return f"Stopped by {reason}: {grounds.decision.detail or reason.advice}."
    return f"Stopped by {_STOPS[grounds.stopped_by]}." if grounds.stopped_by else "It passed every test."


def _eye(page: _Page, grounds: Grounds, top: int) -> None:
    """Draws the eye twice: with its boundaries and mask, and with the heat map."""
    boundaries, (height, width) = grounds.decision.boundaries, grounds.image.shape
    x, y, half = (width - 1) / 2, (height - 1) / 2, max(width, height) / 2
    if boundaries and grounds.regions:  # BSIF looks at the whole picture
        x, y, half = boundaries.iris.x, boundaries.iris.y, _CLOSE_UP * boundaries.ellipses[1].a
    scale = _PANEL / (2 * half)
    shift = _PANEL / 2 - scale * np.array([x, y])

    def fitted(layer: Array, outside: int = 0) -> Array:
        layer = layer.astype(np.float32)
        if scale < 1:  # or a screen of dots would alias
            layer = cv2.GaussianBlur(layer, (0, 0), 0.4 / scale)
        move = np.column_stack([scale * np.eye(2), shift])
        return cv2.warpAffine(layer, move, (_PANEL, _PANEL), borderValue=(outside,))[..., None]

    def tinted(picture: Array, colour: _Colour, strength: Array) -> Array:
        return picture + strength * (np.array(colour) - picture)

    grey = fitted(grounds.image, _FAINT[0]).repeat(3, axis=2)
    marked = grey if grounds.covered is None else tinted(grey, _MASK, 0.35 * fitted(grounds.covered))
    marked = marked.astype(np.uint8)
    for outline in boundaries.polygons() if boundaries else ():
        points = np.rint(16 * (scale * outline + shift)).astype(np.int32)
        cv2.polylines(marked, [points], True, _OUTLINE, 1, cv2.LINE_AA, shift=4)
    page.write(
        _GAP, top - 24, "Boundaries, and the mask in yellow" if boundaries else "The picture", 15, _QUIET
    )
    page.paste(_GAP, top, marked)
    if grounds.heat is None:
        return
    left, most = 2 * _GAP + _PANEL, max(float(np.abs(grounds.heat).max()), _LEAST_SCALE)
    heat = cv2.GaussianBlur(fitted(grounds.heat), (0, 0), _PANEL / 80)[..., None] / most
    page.write(left, top - 24, "What the texture in each place adds to the margin", 15, _QUIET)
    page.paste(left, top, tinted(tinted(grey, _RED, 0.85 * heat.clip(0)), _BLUE, 0.85 * (-heat).clip(0)))
    ramp = np.linspace(-1, 1, _PANEL)[None, :, None].repeat(8, axis=0)
    page.paste(
        left, top + _PANEL + 6, tinted(tinted(np.array(_FAINT), _RED, ramp.clip(0)), _BLUE, (-ramp).clip(0))
    )
    page.write(left, top + _PANEL + 16, f"{-most:.2f}, towards bona fide", 13, _BLUE)
    page.write(left + _PANEL, top + _PANEL + 16, f"towards attack, {most:+.2f}", 13, _RED, "ra")


def _checks(page: _Page, grounds: Grounds, left: int, top: int) -> None:
    right, pitch = _SIZE[0] - _GAP, min(_PANEL / max(len(grounds.checks), 1), 32)
    if grounds.checks:
        for x, title, anchor in ((left, "Test", "la"), (left + 200, "Value", "ra"), (right, "Passes", "ra")):
            page.write(x, top - 24, title, 15, _QUIET, anchor)
    for row, check in enumerate(grounds.checks):
        y, colour = top + row * pitch, _INK if check.passed else _RED
        page.pen.rectangle((left, y, right, y + pitch), None if check.passed else (253, 236, 232))
        page.pen.line((left, y, right, y), _FAINT)
        y += pitch / 2
        page.write(left, y, check.name.replace("_", " "), 15, colour, "lm")
        page.write(left + 200, y, f"{round(check.value, 3):g}", 15, colour, "rm")
        page.write(
            right, y, f"{'above' if check.is_least else 'below'} {round(check.limit, 3):g}", 15, _QUIET, "rm"
        )


def _regions(page: _Page, grounds: Grounds, top: int) -> None:
    """Draws each region's planes: one above another if they are wide, and otherwise side by side."""
    width = (_SIZE[0] - 4 * _GAP) // 3
    for place, (name, planes) in enumerate(grounds.regions.items()):
        left = _GAP + place * (width + _GAP)
        _share(page, f"{name} region", grounds.shares.get(name), left, top - 30, width)
        stretched = [np.interp(plane, np.quantile(plane, [0.01, 0.99]), (0, 255)) for plane in planes]
        rows, columns = (len(planes), 1) if planes.shape[2] > 2 * planes.shape[1] else (1, len(planes))
        room = np.array([(width + 4) / columns, (_SIZE[1] - _GAP - top - 4) / rows]) - 4
        size = (planes.shape[:0:-1] * (room / planes.shape[:0:-1]).min(keepdims=True)).astype(int).tolist()
        for index, plane in enumerate(stretched):
            x, y = left + index % columns * (size[0] + 4), top + 8 + index // columns * (size[1] + 4)
            page.paste(x, y, cv2.resize(plane, size))


def _scales(page: _Page, shares: dict[str, float], top: int) -> None:
    width = (_SIZE[0] - 5 * _GAP) // 4
    for place, (name, share) in enumerate(shares.items()):
        left, down = _GAP + place % 4 * (width + _GAP), top - 30 + place // 4 * 48
        _share(page, name.replace("bsif_", "scale "), share, left, down, width)


def _share(page: _Page, name: str, share: float | None, left: int, top: int, width: int) -> None:
    page.write(left, top, name, 15, _QUIET)
    if share is not None:
        colour, side = (_RED, "attack") if share > 0 else (_BLUE, "bona fide")
        page.write(left + width, top, f"{abs(share):.0%}, towards {side}", 15, colour, "ra")
        page.pen.rectangle((left, top + 23, left + width, top + 29), _FAINT)
        page.pen.rectangle((left, top + 23, left + abs(share) * width, top + 29), colour)
