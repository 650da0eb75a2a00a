"""Print gaze angles and alerts from an OpenCV capture loop: python examples/own_loop.py VIDEO"""

import math
import sys

import cv2

import lipe

video = cv2.VideoCapture(sys.argv[1])
monitor = lipe.Monitor()

with lipe.Tracker() as tracker:
    while (bgr_frame := video.read()[1]) is not None:
        time_s = video.get(cv2.CAP_PROP_POS_MSEC) / 1000  # for a camera, use time.monotonic()
        gaze = tracker.update(bgr_frame[..., ::-1], time_s)  # an RGB view, without a copy
        if gaze and gaze.source == "eyes":
            print(f"{time_s:.2f} s: pitch {math.degrees(gaze.pitch):+.0f}, yaw {math.degrees(gaze.yaw):+.0f}")
        for event in monitor.update(time_s, gaze):
            print(f"{time_s:.2f} s: {event.name}")
