import pytest

from lipe.tables.speed_log import SpeedLog


def test_speed_is_valid_until_next_row_and_expires(tmp_path):
    (tmp_path / "speed.csv").write_text("Time (s);Speed (km/h)\n1;50,5\n2;\n3;0\n4;-1\n5;7\n")
    speeds = SpeedLog(tmp_path / "speed.csv")
    times_s = 0, 1, 1.9, 2.5, 3, 4.5, 8, 8.1
    assert [speeds.get_speed(time_s) for time_s in times_s] == [None, 50.5, 50.5, None, 0, None, 7, None]


@pytest.mark.parametrize(
    ("times_s", "timeout_s"),
    [([-0.2, -0.1, 0, 500], 2), ([-1, 0, 500], 3), ([-5, 0, 500, 505], 15), ([0, 500], 30), ([0], 30)],
)
def test_speed_before_outage_goes_stale(tmp_path, times_s, timeout_s):
    (tmp_path / "speed.csv").write_text("time_s,speed_kmh\n" + "".join(f"{t},0\n" for t in times_s))
    speeds = SpeedLog(tmp_path / "speed.csv")
    assert (speeds.get_speed(timeout_s), speeds.get_speed(timeout_s + 0.1)) == (0, None)
