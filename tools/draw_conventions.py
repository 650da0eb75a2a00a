"""Draw docs/images/conventions.png: rendered faces with the gaze that the tracker estimates."""

import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import lipe
from lipe.face.landmarks import PUPILS
from lipe.synthetic.script import Fixation, Script
from lipe.synthetic.sequence import Sequence

GAZE_ANGLES_DEG = {"ahead": (0, 0), "up": (20, 0), "the image's left": (0, 28), "down and right": (-20, -25)}

figure = Figure(figsize=(10, 2.9), layout="constrained")
panels = figure.subplots(1, len(GAZE_ANGLES_DEG))
for axes, (name, angles) in zip(panels, GAZE_ANGLES_DEG.items(), strict=True):
    script = Script(1, [Fixation(0, *np.radians(angles), 0, 0)])
    sequence = Sequence(script, seed=7, mount="frontal", size=(384, 384), eye_distance_px=105, antialias=True)
    _, image, _ = sequence.frame(20)
    gaze = lipe.Tracker(sequence.camera).estimate(image)
    axes.imshow(image)
    for pupil in gaze.landmarks[PUPILS]:
        axes.arrow(
            *pupil, *np.multiply(gaze.vector[:2], 170), color="lime", width=2, length_includes_head=True
        )
    axes.set_title(
        f"{name}\npitch {math.degrees(gaze.pitch):+.0f}°, yaw {math.degrees(gaze.yaw):+.0f}°", size=10
    )
    axes.set_axis_off()
for label, step in {"x": (55, 0), "y": (0, 55)}.items():
    panels[0].arrow(16, 16, *step, color="yellow", width=2)
    panels[0].text(
        *np.multiply(step, 1.45) + 16, label, color="yellow", ha="center", va="center", weight="bold"
    )
panels[0].text(8, 372, "z: into the image", color="yellow", weight="bold")
figure.savefig(Path(__file__).parents[1] / "docs/images/conventions.png", dpi=90)
