import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lipe import Tracker
from lipe.face import landmarks
from lipe.face.mouth import measure_mouth_openness
from lipe.geometry import rotation_from_angles
from lipe.synthetic.script import Script, Yawn
from lipe.synthetic.sequence import Sequence

angles = st.floats(-1, 1)


@given(st.floats(0, 1.5), angles, angles, angles, st.floats(10, 300))
def test_mouth_openness_is_clipped_lip_gap_at_any_pose_and_scale(gap, pitch, yaw, roll, scale):
    points = np.zeros((478, 3))
    points[np.ravel(landmarks.EYE_CORNERS), 0] = -0.7, -0.3, 0.3, 0.7
    points[landmarks.INNER_LIP_CENTERS, 1] = 1, 1 + gap
    transformed = scale * points @ rotation_from_angles(pitch, yaw, roll).T + 100
    assert measure_mouth_openness(transformed) == pytest.approx(min(gap, 1), abs=1e-9)


def test_rendered_yawn_opens_mouth_in_stream_and_single_image():
    sequence = Sequence(Script(4, [Yawn(0.5)]), seed=7, mount="frontal", size=(256, 256))
    tracker, frames = Tracker(sequence.camera), [sequence.frame(index).image for index in range(0, 75, 6)]
    streamed = np.array(
        [tracker.update(frame, index / 5).mouth_openness for index, frame in enumerate(frames)]
    )
    assert streamed[:3].max() < 0.1 and streamed.max() > 0.45
    assert tracker.estimate(frames[streamed.argmax()]).mouth_openness == pytest.approx(
        streamed.max(), abs=0.1
    )
