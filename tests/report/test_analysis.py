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

from lipe.driver.road import Road
from lipe.driver.rules import Rules
from lipe.errors import LipeError
from lipe.report.analysis import DriveAnalysis
from lipe.report.spans import Span


def compute_metrics(scenario, **options):
    return DriveAnalysis(list(generate_frames(scenario, **options))).compute_metrics()


@pytest.mark.parametrize("fps", [10, 30, 60])
def test_metrics_match_known_drive(fps):
    scenario = [
        *[
            watch_road(10),
            look_at("rear_mirror", 1),
            watch_road(10),
            look_at("lap", 2.5, head=0),
            watch_road(10),
        ],
        *[
            look_at("lap", 1.5),
            look_at("centre_stack", 1),
            watch_road(10),
            close_eyes(0.2),
            watch_road(9.8),
            close_eyes(2),
        ],
        *[watch_road(10), lose_face(4), watch_road(10), occlude_eyes(watch_road(2)), watch_road(16.001)],
    ]
    metrics = compute_metrics(scenario, fps=fps)
    assert metrics["duration_s"] == 100
    assert metrics["zones"]["lap"] == pytest.approx(
        {"count": 2, "total_s": 4, "mean_s": 2, "longest_s": 2.5, "per_minute": 1.2, "share": 0.04}
        | {"head_movements": 1, "eye_movements": 1}
    )
    assert {"from": "road", "to": "lap", "count": 2} in metrics["transitions"]
    assert (metrics["off_road"]["count"], metrics["off_road"]["total_s"]) == (3, pytest.approx(6))
    assert {name: (pytest.approx(test["value"]), test["met"]) for name, test in metrics["nhtsa"].items()} == {
        "long_glance_share": (2 / 3, False),
        "mean_glance_s": (2, True),
        "total_s": (6, True),
    }
    assert metrics["road_centre_share"] == pytest.approx(85.8 / 91.8)
    assert metrics["eyes"]["perclos"] == pytest.approx(2 / 94, rel=0.01)
    assert (metrics["eyes"]["blinks"], metrics["eyes"]["closures"]) == (1, 1)
    assert metrics["data_loss"] == pytest.approx(
        {"share": 0.06, "no_face_s": 4, "eyes_hidden_s": 2, "missing_share": 0.06}
    )
    assert metrics["alert_counts"] == {"microsleep": 1}


def test_zone_transition_is_merged_into_next_glance():
    metrics = compute_metrics(
        [
            watch_road(15),
            look_at("instruments", 0.2),
            look_at("lap", 1),
            look_at("instruments", 0.2),
            watch_road(5),
        ]
    )
    assert list(metrics["zones"]) == ["road", "lap"]
    assert metrics["zones"]["lap"]["total_s"] == pytest.approx(1.2)


def test_start_of_drive_uses_road_estimated_later():
    metrics = compute_metrics([look_at("lap", 30), *drive_attentively(100)], fps=10)
    assert metrics["alerts"][0] == {
        "time_s": 3,
        "event": "long_distraction",
        "zone": "lap",
        "movement": "head",
    }
    assert metrics["zones"]["lap"]["total_s"] == pytest.approx(30)


def test_camera_shift_keeps_zones_correct():
    metrics = compute_metrics([*drive_attentively(30), *drive_attentively(200, camera_shift=(0, 25))], fps=10)
    assert metrics["alerts"] == []
    assert metrics["zones"]["road"]["share"] == pytest.approx(0.92, abs=0.015)


def test_metrics_are_none_without_face():
    metrics = compute_metrics([lose_face(20)])
    assert [metrics[key] for key in ("road", "off_road", "nhtsa", "road_centre_share", "eyes")] == [None] * 5
    assert metrics["data_loss"]["share"] == 1


def test_analysis_rejects_single_frame():
    with pytest.raises(LipeError, match="two frames"):
        compute_metrics([watch_road(0.01)])


def test_initial_road_is_estimated_with_given_rules():
    frames = list(generate_frames([close_eyes(20, openness=0.3)], fps=10))
    assert DriveAnalysis(frames).monitor.road is None
    analysis = DriveAnalysis(frames, Rules(shut_without_gaze_below=0.2))
    assert analysis.glances[0].zone.name == "road"


@pytest.mark.parametrize("interruption", [close_eyes(0.8), watch_road(0.2)])
def test_interruption_does_not_split_absence_that_raises_alert(interruption):
    metrics = compute_metrics(
        [*drive_attentively(20), look_at("lap", 1.9), interruption, look_at("lap", 1.9), watch_road(5)],
        fps=10,
    )
    assert metrics["alert_counts"] == {"long_distraction": 1}
    assert (metrics["off_road"]["count"], metrics["zones"]["lap"]["count"]) == (3, 2)
    assert metrics["off_road"]["longest_s"] == pytest.approx(metrics["zones"]["lap"]["total_s"])


def test_time_gap_is_data_loss_and_ends_absence():
    scenario = [
        *drive_attentively(20),
        look_at("lap", 1),
        lose_face(60),
        look_at("lap", 1),
        watch_road(18.01),
    ]
    metrics = DriveAnalysis(
        [frame for frame in generate_frames(scenario, fps=10) if frame[1]]
    ).compute_metrics()
    assert metrics["off_road"]["count"] == 4
    assert metrics["off_road"]["longest_s"] == pytest.approx(1)
    assert metrics["data_loss"]["no_face_s"] == pytest.approx(60.1)
    assert metrics["nhtsa"] is None
    assert metrics["no_verdict_reason"] == "60.1% of the data is missing, over the limit of 20%"


@pytest.mark.parametrize("loss", [lose_face, lambda seconds: occlude_eyes(watch_road(seconds))])
@pytest.mark.parametrize(("lost_s", "has_verdict"), [(9, True), (11, False)])
def test_verdict_needs_80_percent_of_data(loss, lost_s, has_verdict):
    metrics = compute_metrics([*drive_attentively(30), loss(lost_s), watch_road(20 - lost_s)], fps=10)
    assert (metrics["nhtsa"] is not None, metrics["no_verdict_reason"] is None) == (has_verdict, has_verdict)


def test_given_road_without_face_gives_no_verdict():
    metrics = DriveAnalysis(list(generate_frames([lose_face(20)])), road=Road(0, 0)).compute_metrics()
    assert metrics["nhtsa"] is None
    assert "100.0% of the data is missing" in metrics["no_verdict_reason"]


def test_section_clips_glance_and_uses_road_of_whole_drive():
    analysis = DriveAnalysis(list(generate_frames([look_at("lap", 10), *drive_attentively(60)], fps=10)))
    section = analysis.analyze_section([Span(2, 5), Span(8, 12)])
    assert [(*glance[:2], glance.zone.name) for glance in section.glances] == [
        (2, 5, "lap"),
        (8, 10, "lap"),
        (10, 12, "road"),
    ]
    assert (section.duration_s, section.metrics["off_road"]["count"]) == (7, 2)


def test_empty_section_has_no_verdict():
    metrics = DriveAnalysis(list(generate_frames(drive_attentively(20), fps=10))).analyze_section([]).metrics
    assert (metrics["nhtsa"], metrics["data_loss"]["share"], metrics["off_road"]["share"]) == (
        None,
        None,
        None,
    )
