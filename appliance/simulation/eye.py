"""Draws a simulated person's eye as an NIR camera sees it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from appliance.core.arrays import Array
from appliance.simulation import reflections
from appliance.simulation.camera import Camera
from appliance.simulation.labelled import LabelledImage
from appliance.simulation.lids import Lids
from appliance.simulation.person import Person
from appliance.simulation.pose import Pose
from appliance.simulation.skin import skin
from appliance.simulation.texture import around, bell, blur, mix, noise, ramp, to_grey

_BLINDING = 0.5  # added light that hides what is under it, in the iris's shade


@dataclass(frozen=True)
class Drawing:
    """What lies before the camera. The masks run from 0 to 1."""

    scene: Array
    opening: Array
    glare: Array


def photograph(person: Person, camera: Camera, rng: Generator, pose: Pose | None = None) -> LabelledImage:
    pose = pose or Pose.random(person, camera, rng)
    drawing = draw(person, camera, pose, rng)
    image = camera.expose(drawing.scene, rng)
    return LabelledImage(image, pose.boundaries, to_grey(drawing.opening), to_grey(drawing.glare))


def draw(person: Person, camera: Camera, pose: Pose, rng: Generator) -> Drawing:
    iris = pose.boundaries.iris
    columns, rows = (
        np.arange(camera.width, dtype=np.float32),
        np.arange(camera.height, dtype=np.float32)[:, None],
    )
    right, down = (columns - iris.x) / iris.r, (rows - iris.y) / iris.r
    cos, sin = math.cos(pose.roll), math.sin(pose.roll)
    x, y = right * cos + down * sin, down * cos - right * sin
    own = np.random.default_rng(person.seed)
    lids = Lids(person, pose)
    below_upper, above_lower = y - lids.upper(x), lids.lower(x) - y

    shadow = 1 - own.uniform(0.1, 0.45) * np.exp(-np.clip(below_upper, 0, 3) / 0.15)
    globe = _globe(person, camera, pose, columns, rows, own) * shadow
    if person.relief:
        globe = _in_socket(globe, lids, x, below_upper, above_lower) + reflections.room(person, x, y, iris.r)
    lashes = lids.lashes(x.shape, own)
    # The cornea mirrors the lashes, faintly and upside down.
    mirrored = np.roll(
        lashes[::-1], round(2 * iris.y - camera.height - own.uniform(0.4, 1.0) * iris.r), axis=0
    )
    globe += own.uniform(0, 0.3) ** 2 * blur(mirrored, 0.01 * iris.r) * (x**2 + y**2 < 0.7)
    glints = reflections.glints(camera, pose, rng)
    opening = ramp(np.minimum(below_upper, above_lower), max(0.04, 1.5 / iris.r))
    opening *= np.abs(lids.along(x)) < 1
    skin_shade = skin(lids, x, y, own)
    scene = mix(skin_shade, globe + glints, opening) * (1 - person.lash_darkness * lashes)
    if pose.from_below > 0.15:
        scene = mix(scene, skin_shade, opening * lids.fringe(x, above_lower))
    light = glints * opening
    if person.glasses:
        reflection = reflections.glare(x, y, iris.r, rng, anywhere=bool(person.relief))
        scene = reflections.through_glasses(scene, x, y, iris.r, rng) + reflection
        light += reflection
    slope = rng.normal(0, 0.05) * x + rng.normal(0, 0.04) * y  # the lamp is never central
    scene *= np.exp(np.clip(slope, -0.5, 0.5))
    return Drawing(
        scene.astype(np.float32), opening, ramp(blur(light, camera.defocus) / person.shade - _BLINDING, 0.4)
    )


def _globe(person: Person, camera: Camera, pose: Pose, columns: Array, rows: Array, own: Generator) -> Array:
    pupil, iris = pose.boundaries.ellipses
    unit = pose.boundaries.iris.r
    (x, y), (px, py) = iris.to_unit(columns, rows), pupil.to_unit(columns, rows)
    radius = np.hypot(x, y)
    angle = np.arctan2(py, px) - pose.roll
    wavy = 1 + own.uniform(0, 0.008) * np.cos(3 * angle + own.uniform(0, 7))
    past_pupil = (np.hypot(px, py) - wavy) * pose.boundaries.dilation
    if person.ruff:
        past_pupil += person.ruff * _frill(person, angle)
    stroma = around(person.iris, past_pupil / np.maximum(past_pupil + 1 - radius, 1e-3), angle)

    sclera = person.sclera * (1 - own.uniform(0.02, 0.08) * np.minimum(radius, 2.5) ** 2 + 0.05)
    sclera *= 1 + 0.015 * noise(own, radius.shape, 0.15 * unit)
    globe = mix(stroma, sclera, ramp(radius - 1, max(person.limbus_width, 1.5 / unit)))
    if person.relief:
        globe *= np.exp(person.relief * _corneal_shading(person, pose, x, y, radius))
    if person.clear_lens:
        # Faint arcs: the lens's edge on the sclera, and its optic zone's on the iris.
        for size in (own.uniform(1.15, 1.25), own.uniform(0.55, 0.8)):
            arc = np.hypot(x - own.normal(0, 0.06), y - own.normal(0, 0.06)) - size
            lit = 0.5 + 0.5 * np.cos(angle - own.uniform(0, 7))
            globe *= 1 + own.uniform(-0.15, 0.18) * lit * bell(arc, 0.014)
    inside = own.uniform(0.005, 0.05) + camera.pupil_glow * person.shade
    return mix(inside, globe, ramp(past_pupil, max(0.02, 1.5 / unit)))


def _frill(person: Person, angle: Array) -> Array:
    own = np.random.default_rng([person.seed, 7])
    return around(noise(own, (1, 360), 1, own.uniform(4, 30)), np.zeros_like(angle), angle)


def _corneal_shading(person: Person, pose: Pose, x: Array, y: Array, radius: Array) -> Array:
    """As log shades. The cornea gathers a slanting lamp into a crescent on one side, and shades the other."""
    own = np.random.default_rng([person.seed, 2])
    towards_x, towards_y = (own.normal(0, 0.5, 2) - 1.5 * np.array(pose.turn)).tolist()
    side = np.clip((towards_x * x + towards_y * y) / np.maximum(radius, 1), -1, 1)
    crescent = own.uniform(0, 0.6) * np.maximum(side, 0) * bell(radius - own.uniform(1.05, 1.2), 0.14)
    # A rigid contact lens is smaller than the iris, and slides about on it.
    lens = np.hypot(x - own.normal(0, 0.13), y - own.normal(0, 0.13)) - own.uniform(0.7, 0.85)
    rim = (own.random() < 0.05) * (0.5 * bell(lens + 0.05, 0.035) - 0.4 * bell(lens, 0.025))
    ring = own.uniform(0, 0.3) * (1 + own.uniform(-0.8, 0.8) * side)
    return (
        crescent
        + rim
        - ring * bell(radius - own.uniform(0.92, 0.99), own.uniform(0.05, 0.16))
        + own.uniform(-0.3, 0.3) * side * ramp(1 - radius, 0.15)
        - own.uniform(-0.3, 0.7) ** 2 * np.minimum(radius, 1) ** own.uniform(1, 3)
        + own.uniform(-0.15, 0.3) * bell(radius - own.uniform(0.4, 0.75), own.uniform(0.08, 0.25))
    )


def _in_socket(globe: Array, lids: Lids, x: Array, below_upper: Array, above_lower: Array) -> Array:
    """The globe curves away into the corners. One holds the caruncle, and tears line the lower lid."""
    own, unit = np.random.default_rng([lids.person.seed, 3]), lids.pose.boundaries.iris.r
    along = np.clip(lids.along(x), -1, 1)
    shade = (
        own.uniform(0, 0.1) * noise(own, x.shape, 0.5 * unit)
        - own.uniform(0, 0.9) * (along - own.normal(0, 0.15)) ** 2
        - own.uniform(0, 1) ** 2 * bell(below_upper, own.uniform(0.03, 0.1))
        - own.uniform(0, 0.8) * bell(above_lower, own.uniform(0.04, 0.3))
    )
    caruncle = ramp(own.choice([-1, 1]).item() * along - own.uniform(0.68, 0.9), 0.1)
    return mix(globe * np.exp(lids.person.relief * shade), own.uniform(0.4, 1) * lids.person.skin, caruncle)
