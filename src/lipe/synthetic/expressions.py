"""Facial expressions that also narrow the eyes, as blend shape weights and lid offsets."""

from dataclasses import dataclass, replace

from lipe.synthetic.person import Pose


@dataclass(frozen=True)
class Expression:
    """An expression at full intensity."""

    weights: dict[str, float]  # By blend shape; a `*` in a name stands for both Left and Right
    lid_offsets: tuple[float, float]  # Millimeters that the upper and the lower lids are raised

    def apply(self, pose: Pose, intensity: float) -> Pose:
        """Return `pose` with this expression added at `intensity`, from 0 to 1."""
        weights = dict(pose.blend_shapes)
        for pattern, weight in self.weights.items():
            for name in dict.fromkeys(pattern.replace("*", side) for side in ("Left", "Right")):
                weights[name] = min(weights.get(name, 0) + intensity * weight, 1)
        upper, lower = (a + intensity * b for a, b in zip(pose.lid_offsets, self.lid_offsets, strict=True))
        return replace(pose, blend_shapes=weights, lid_offsets=(upper, lower))


YAWN = Expression(
    {"jawOpen": 1, "mouthUpperUp*": 0.35, "mouthFunnel": 0.2, "noseSneer*": 0.3, "browInnerUp": 0.4},
    (-1.2, 1.2),
)
LAUGH = Expression(
    {"jawOpen": 0.3, "mouthSmile*": 0.9, "mouthUpperUp*": 0.4, "cheekSquint*": 0.8, "eyeSquint*": 0.5},
    (-1.5, 3.0),
)
SQUINT = Expression(
    {"browDown*": 0.9, "cheekSquint*": 0.8, "noseSneer*": 0.4, "eyeSquint*": 0.7}, (-2.0, 2.8)
)
SPEECH = Expression({"jawOpen": 0.35, "mouthLowerDown*": 0.3, "mouthFunnel": 0.2}, (0.0, 0.0))
