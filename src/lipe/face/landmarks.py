"""Face Mesh landmark indices. Left and right refer to the image, so the left eye is the person's right."""

from pathlib import Path

GRAPH_DIRECTORY = Path(__file__).with_name("graphs")  # Filled by the package's build.

LANDMARK_COUNT = 478
MESH_COUNT = 468  # The remaining landmarks are the irises: the center and four contour points of each.
IRISES = (slice(468, 473), slice(473, 478))
IRIS_POINT_COUNT = 5
PUPILS = [468, 473]
EYE_CORNERS = [[33, 133], [362, 263]]  # Each from left to right.
OUTER_CORNERS = [33, 263]
NOSE_BRIDGE = 168
INNER_LIP_CENTERS = [13, 14]  # The upper and the lower lip.
UPPER_EYELIDS = [[160, 159, 158], [385, 386, 387]]
LOWER_EYELIDS = [[144, 145, 153], [380, 374, 373]]

# Rigid landmarks, which facial expressions barely move. They define the head's axes.
LEFT_SIDE = [33, 143, 116, 162, 54, 234]
RIGHT_SIDE = [263, 372, 345, 389, 284, 454]
FOREHEAD = [151, 108, 337, 9]
LOWER_FACE = [164, 167, 393, 200]

# Each landmark's counterpart in a flipped image. Off the midline, the mesh lists both sides in the same order.
_MIDLINE = [0, 1, 2, 4, 5, 6, *range(8, 20), 94, 151, 152, 164, 168, 175, 195, 197, 199, 200]
_SIDES = [index for index in range(MESH_COUNT) if index not in _MIDLINE]
_COUNTERPARTS = dict(zip(_SIDES, _SIDES[len(_SIDES) // 2 :] + _SIDES[: len(_SIDES) // 2], strict=True))
_FLIPPED_IRISES = [473, 476, 475, 474, 477, 468, 471, 470, 469, 472]
FLIP_INDEX = [_COUNTERPARTS.get(index, index) for index in range(MESH_COUNT)] + _FLIPPED_IRISES
