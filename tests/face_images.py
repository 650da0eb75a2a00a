"""Synthetic frames composed from the astronaut's portrait."""

import cv2
import numpy as np

EYE_MIDPOINT = (225, 102)
PUPILS = np.array([(203.5, 101), (246.5, 103.5)])


def crop_head(astronaut):
    """Return the head, 200x200, with the midpoint of the eyes at (100, 90)."""
    return astronaut[12:212, 125:325]


def frame_with(astronaut, *faces, size=(640, 480)):
    """Return a gray frame with a head for each (x, y, scale) or (x, y, scale, degrees clockwise)."""
    frame = np.full((size[1], size[0], 3), 110, np.uint8)
    for x, y, scale, *roll in faces:
        source = (
            cv2.GaussianBlur(crop_head(astronaut), (0, 0), 0.4 / scale) if scale < 1 else crop_head(astronaut)
        )
        matrix = cv2.getRotationMatrix2D((100, 90), -sum(roll), scale)
        matrix[:, 2] += (x - 100, y - 90)
        cv2.warpAffine(source, matrix, size, frame, cv2.INTER_CUBIC, cv2.BORDER_TRANSPARENT)
    return frame


def get_eye_midpoint(gaze):
    return gaze.landmarks[[468, 473]].mean(axis=0)
