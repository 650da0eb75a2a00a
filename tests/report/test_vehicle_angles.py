import math

import numpy as np

from lipe import HeadPose, Road
from lipe.report.vehicle_angles import NO_GAZE, AngleCollector
from lipe.vectors import get_direction


def test_collector_matches_scalar_angles_across_roads_and_conversions():
    rng, collector, expected = np.random.default_rng(0), AngleCollector(), []
    for road in None, Road(0.2, -0.5), Road(-0.3, 0.4, HeadPose(-0.2, 0.3, 0.15, (0, 0, 0.6))):
        collector.set_road(road)
        for index in range(20):
            gaze = get_direction(*rng.uniform(-1.5, 1.5, 2)) if index % 5 else None
            collector.gazes += gaze or NO_GAZE
            expected.append(road.get_vehicle_angles(gaze) if road and gaze else (math.nan, math.nan))
            collector.convert_gazes(21)
    np.testing.assert_allclose(collector.finish(), expected, atol=1e-6)
