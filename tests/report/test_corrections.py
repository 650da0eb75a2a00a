import pytest
from scenarios import (
    close_eyes,
    drive_attentively,
    generate_frames,
    look_at,
    lose_face,
    occlude_eyes,
    watch_road,
)

from lipe.driver.zones import LEFT_HAND_DRIVE
from lipe.errors import InputError
from lipe.report.analysis import DriveAnalysis
from lipe.report.corrections import read_labels


@pytest.fixture
def read_rows(tmp_path):
    def read_spans(*rows, **options):
        (tmp_path / "labels.csv").write_text("\n".join(["start_s,end_s,zone", *rows]))
        return read_labels(tmp_path / "labels.csv", LEFT_HAND_DRIVE, **options).spans

    return read_spans


def analyze_drive(segment, corrections=()):
    """Analyze 30 s of attentive driving, then `segment`, then 10 s on the road."""
    frames = list(generate_frames([*drive_attentively(30), segment, watch_road(10.01)], fps=10))
    return DriveAnalysis(frames, corrections=corrections)


def describe_spans(spans):
    return [(round(span.start_s, 3), round(span.end_s, 3), span.zone.name) for span in spans]


def test_later_row_overrides_earlier_row(read_rows):
    assert describe_spans(read_rows("20,30,lap", "0,10,road", "2,3,Left Mirror", "9,25,eyes_shut")) == [
        (0, 2, "road"),
        (2, 3, "left_mirror"),
        (3, 9, "road"),
        (9, 25, "eyes_shut"),
        (25, 30, "lap"),
    ]


def test_unknown_zone_names_line_and_valid_zones(read_rows):
    with pytest.raises(InputError, match="line 3: zone is 'phone', which is not one of road, rear_mirror"):
        read_rows("0,1,lap", "1,2,phone")


def test_reference_rejects_contradictory_rows(read_rows):
    assert len(read_rows("0,10.04,road", "10,12,lap", allow_overlap=False)) == 2
    with pytest.raises(InputError, match="line 3: lap overlaps an earlier row's road from 5 s"):
        read_rows("0,10,road", "5,12,lap", allow_overlap=False)


def test_correction_to_road_removes_glance_and_alert(read_rows):
    corrected = analyze_drive(look_at("lap", 4), read_rows("30.02,33.97,road")).compute_metrics()
    expected = analyze_drive(watch_road(4)).compute_metrics()
    assert corrected["corrected_s"] == pytest.approx(4)
    assert corrected["road_centre_share"] == pytest.approx(expected["road_centre_share"])
    for key in "alerts", "zones", "off_road", "nhtsa", "transitions", "eyes":
        assert corrected[key] == expected[key], key


def test_correction_to_lap_adds_glance_and_alert(read_rows):
    corrected = analyze_drive(watch_road(4), read_rows("30,34,lap")).compute_metrics()
    expected = analyze_drive(look_at("lap", 4)).compute_metrics()
    assert [(alert["time_s"], alert["event"]) for alert in corrected["alerts"]] == [(33, "long_distraction")]
    assert corrected["off_road"] == expected["off_road"]
    assert corrected["road_centre_share"] == pytest.approx(expected["road_centre_share"])


def test_closure_relabelled_as_lap_is_distraction(read_rows):
    assert analyze_drive(close_eyes(4)).compute_metrics()["alert_counts"] == {"microsleep": 1, "sleep": 1}
    metrics = analyze_drive(close_eyes(4), read_rows("30.5,34,lap")).compute_metrics()
    assert metrics["alert_counts"] == {"long_distraction": 1}
    assert (metrics["eyes"]["perclos"], metrics["eyes"]["closures"], metrics["eyes"]["blinks"]) == (0, 0, 3)


def test_glance_relabelled_as_eyes_shut_is_closure(read_rows):
    metrics = analyze_drive(look_at("lap", 2), read_rows("30,32,eyes_shut")).compute_metrics()
    assert metrics["alert_counts"] == {"microsleep": 1}
    assert metrics["eyes"]["longest_closure_s"] == pytest.approx(2)


@pytest.mark.parametrize("segment", [lose_face(20), occlude_eyes(watch_road(20))])
def test_coded_data_loss_restores_verdict(read_rows, segment):
    assert analyze_drive(segment).compute_metrics()["nhtsa"] is None
    metrics = analyze_drive(segment, read_rows("30,50,road")).compute_metrics()
    assert metrics["data_loss"]["missing_share"] == pytest.approx(0)
    assert metrics["nhtsa"]["total_s"]["value"] == pytest.approx(2.4)


def test_correction_to_unknown_is_data_loss(read_rows):
    metrics = analyze_drive(watch_road(10), read_rows("30,35,unknown")).compute_metrics()
    assert metrics["data_loss"] == pytest.approx(
        {"share": 0.1, "no_face_s": 5, "eyes_hidden_s": 0, "missing_share": 0.1}
    )


def test_millisecond_gap_between_rows_leaves_no_glance(read_rows):
    analysis = analyze_drive(look_at("lap", 4), read_rows("30,31.999,centre_stack", "32,34,instruments"))
    assert describe_spans(analysis.glances[-3:]) == [
        (30, 32, "centre_stack"),
        (32, 34, "instruments"),
        (34, 44, "road"),
    ]
