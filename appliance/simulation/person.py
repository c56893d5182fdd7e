"""What stays the same about one simulated eye. Lengths are in iris radii, shades are NIR reflectances."""

from dataclasses import dataclass, replace

from numpy.random import Generator

from appliance.core.arrays import Array
from appliance.simulation.stroma import iris_texture
from appliance.simulation.texture import log_uniform


@dataclass(frozen=True)
class Person:
    iris: Array  # a strip from the pupil's edge to the limbus
    sclera: float
    skin: float
    limbus_width: float
    pupil_offset: tuple[float, float]
    dilation: float
    upper_lid: float
    lower_lid: float
    half_width: float
    lash_count: int
    lash_length: float
    lash_darkness: float
    eyeliner: float
    lash_width: float
    glasses: bool
    clear_lens: bool  # still bona fide
    seed: int  # for lashes and skin
    limbus_oval: float = 0.0  # the iris is this much wider than its radius, and that much less tall
    corner: float = 0.25  # how far the eye's corners lie below the iris's centre
    lid_skew: float = 0.0
    lid_margin: float = 0.0  # from the upper lid's edge to its lashes
    lash_droop: float = 0.0
    lash_sweep: float = 0.0
    lash_tufts: float = 0.0
    ruff: float = 0.0  # how far the pigment's frill makes the pupil's edge uneven
    relief: float = 0.0  # how strongly the shapes of the face and the eye show as light and shade

    @property
    def shade(self) -> float:
        return float(self.iris.mean())

    @classmethod
    def random(cls, rng: Generator) -> "Person":
        """An eye that is easy to see: wide open, and with the iris darker than the sclera."""
        shade = rng.uniform(0.2, 0.5)
        return cls(
            iris=shade * iris_texture(rng),
            sclera=min(shade * log_uniform(rng, 1.18, 2.8), 0.9),
            skin=min(shade * log_uniform(rng, 1.25, 3.0), 0.95),
            limbus_width=rng.uniform(0.07, 0.26),
            pupil_offset=(rng.normal(0, 0.03), rng.normal(-0.01, 0.02)),
            dilation=rng.triangular(0.22, 0.35, 0.62),
            upper_lid=rng.uniform(0.5, 1.2),
            lower_lid=rng.uniform(0.72, 1.25),
            half_width=rng.uniform(1.9, 2.5),
            lash_count=int(rng.integers(40, 150)),
            lash_length=rng.uniform(0.25, 0.8),
            lash_darkness=rng.uniform(0.3, 0.9),
            eyeliner=rng.uniform(0.08, 0.3) if rng.random() < 0.2 else rng.uniform(0.02, 0.07),
            lash_width=0.025 if rng.random() < 0.25 else 0.01,
            glasses=rng.random() < 0.12,
            clear_lens=rng.random() < 0.2,
            seed=int(rng.integers(2**32)),
        )

    @classmethod
    def varied(cls, rng: Generator) -> "Person":
        """Anyone. Towards 940 nm the sclera darkens, until it can be darker than the iris."""
        person = cls.random(rng)
        shade = person.shade
        return replace(
            person,
            sclera=person.sclera if rng.random() < 0.35 else shade * log_uniform(rng, 0.8, 1.35),
            skin=person.skin if rng.random() < 0.5 else shade * log_uniform(rng, 0.85, 1.8),
            limbus_width=log_uniform(rng, 0.05, 0.32),
            upper_lid=rng.triangular(0.3, 0.85, 1.35),
            lower_lid=rng.uniform(0.65, 1.3),
            half_width=rng.uniform(1.45, 2.6),
            lash_count=int(log_uniform(rng, 30, 220)),
            lash_length=rng.uniform(0.25, 1.15),
            lash_darkness=rng.uniform(0.1, 0.95) if rng.random() < 0.92 else rng.uniform(-0.4, 0),
            lash_width=log_uniform(rng, 0.008, 0.032),
            eyeliner=person.eyeliner if rng.random() < 0.6 else rng.uniform(-0.1, 0.02),
            glasses=rng.random() < 0.2,
            limbus_oval=rng.uniform(-0.005, 0.045),
            corner=rng.uniform(0, 0.5),
            lid_skew=rng.normal(0, 0.3),
            lid_margin=rng.uniform(0, 0.17),
            lash_droop=rng.uniform(0, 0.8) if rng.random() < 0.12 else rng.uniform(-0.5, 0),
            lash_sweep=rng.normal(0, 0.35),
            lash_tufts=rng.uniform(0, 1),
            relief=rng.uniform(0.2, 1.2),
        )
