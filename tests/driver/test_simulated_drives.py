import runpy
from pathlib import Path

SIMULATOR = Path(__file__).parents[2] / "benchmarks" / "simulated_drives.py"


def test_simulated_drives_have_timely_alerts_and_no_false_ones():
    simulator = runpy.run_path(str(SIMULATOR))
    score = simulator["Score"]()
    for seed in range(6):  # One for each frame rate.
        simulator["score_drive"](seed, 900, score)
    assert not score.false_alerts
    for alert in simulator["DEADLINES_S"]:
        assert score.count_timely(alert) == len(score.delays_s[alert]) >= 10
