"""Variants of a person's eye region: hooded, narrow, epicanthic and deep-set eyes, bags and wrinkles."""

import copy
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from lipe.synthetic import skin
from lipe.synthetic.person import Person

EYE_SHAPES = {"average": 0.3, "hooded": 0.3, "narrow": 0.12, "epicanthic": 0.16, "deep_set": 0.12}


def vary_eye_region(person: Person, rng: Generator, eye_shape: str | None = None) -> Person:
    """Return a copy of `person` with `eye_shape`, a key of `EYE_SHAPES` that is sampled if it is None."""
    uniform, eyes = rng.uniform, person.eyes
    eye_shape = eye_shape or str(rng.choice(list(EYE_SHAPES), p=list(EYE_SHAPES.values())))
    wrinkle_strength = uniform(0.3, 1) if eye_shape == "hooded" else max(0, uniform(-0.5, 0.9))
    has_sparse_lashes = rng.random() < (0.6 if eye_shape == "hooded" else 0.35)
    lash_scale = uniform(0.45, 0.85) if has_sparse_lashes else uniform(0.9, 1.2)
    eyes = replace(
        eyes,
        min_aperture=uniform(1.8, 3.0),
        closure_level=uniform(0.0, 0.25),
        pitch_gains=eyes.pitch_gains * uniform([0.95, 0.5], [1.2, 1.1]),
        fold_depths=eyes.fold_depths + np.array([0, uniform(0, 1.6) * wrinkle_strength]),
        crease_darkness=eyes.crease_darkness * [uniform(0.5, 1), 1 + wrinkle_strength * uniform(0, 0.8)],
        pigment_densities=eyes.pigment_densities * uniform(0.3, 1.1),
        lash_length=eyes.lash_length * lash_scale,
        lash_width=eyes.lash_width * lash_scale,
        lash_line_darkness=eyes.lash_line_darkness * min(1, 0.45 + 0.7 * lash_scale),
        lash_line_width=eyes.lash_line_width * lash_scale,
    )
    brow_protrusion = uniform(-1, 1.5)
    match eye_shape:
        case "hooded":
            eyes = replace(
                eyes, overhang=uniform(0.6, 1), margin_heights=eyes.margin_heights * uniform([0.6, 0.8], 1)
            )
            brow_protrusion = uniform(0, 3)
        case "narrow":
            eyes = replace(eyes, overhang=uniform(0, 0.6), margin_heights=uniform([1.3, -4.8], [2.6, -3.6]))
        case "epicanthic":
            heights = uniform([1.6, -5.6], [3.4, -4.0])
            eyes = replace(
                eyes, overhang=uniform(0.4, 0.9), epicanthus=uniform(0.6, 1), margin_heights=heights
            )
            brow_protrusion = uniform(-2, 0)
        case "deep_set":
            eyes = replace(eyes, overhang=uniform(0, 0.6))
            brow_protrusion = uniform(3, 6)

    varied = copy.copy(person)
    varied.eyes, varied.eye_shape = eyes, eye_shape
    x, y, z = person.points.T
    brow_weight = np.exp(-(((y - 17) / 13) ** 2) - (x / 55) ** 4) * (z > -15)
    varied.points = person.points + np.outer(brow_protrusion * brow_weight, [0, -0.3, 1])
    varied.ambient_occlusion_gain = person.ambient_occlusion_gain + 0.06 * brow_protrusion
    varied.texture = skin.add_eye_wrinkles(person.texture, rng, person.eye_u, wrinkle_strength)
    return varied
