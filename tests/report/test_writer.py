"""The report, opened in a real browser."""

import json

import pytest
from scenarios import close_eyes, drive_attentively, generate_frames, look_at, lose_face, watch_road

from lipe.driver.zones import LEFT_HAND_DRIVE, Zone
from lipe.report.analysis import DriveAnalysis
from lipe.report.spans import Span
from lipe.report.writer import write_report

SCENARIO = [
    *drive_attentively(60),
    look_at("lap", 4),
    watch_road(4),
    close_eyes(2),
    *drive_attentively(30),
    watch_road(0.01),
]
PIXEL = """([id, x, y]) => { const canvas = document.getElementById(id);
    return [...canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data] }"""


@pytest.fixture
def open_report(page, tmp_path):
    """Return a function that opens a scenario's report."""

    def open_page(scenario, title="gaze.csv", reference=None, **settings):
        analysis = DriveAnalysis(list(generate_frames(scenario, fps=10)), **settings)
        write_report(analysis, title, tmp_path / "report.html", tmp_path / "report.json", reference)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    return open_page


def test_page_and_json_contain_drive_metrics(open_report, tmp_path):
    page = open_report(SCENARIO)
    metrics = json.loads((tmp_path / "report.json").read_text())
    assert (metrics["off_road"]["share"], metrics["eyes"]["perclos"]) == (0.112, 0.02)
    tiles = page.locator(".tile b").all_inner_texts()
    assert tiles == ["2", "11.2%", f"{metrics['road_centre_share']:.1%}", "2.0%", "0.0%"]
    assert page.locator("#alerts tbody tr").all_inner_texts() == [
        "1:03.0\tlong distraction\tlap\thead",
        "1:09.0\tmicrosleep\teyes shut\t\N{EN DASH}",
    ]
    assert "Total time off the road\t11.20 s\t12.00 s\tyes" in page.inner_text("#nhtsa")


def test_heatmap_is_dark_at_gaze_target(open_report):
    page = open_report([watch_road(20), look_at((-31, 31), 10), watch_road(1)])
    x, y = 0.035 + 0.965 * (90 + 31) / 180, 0.964 * (32 + 31) / 96
    assert sum(page.evaluate(PIXEL, ["heat", x, y])[:3]) < 350
    assert sum(page.evaluate(PIXEL, ["heat", 1.035 - x, y])[:3]) > 650


def test_timeline_zooms_on_drag_and_click(open_report):
    page = open_report(SCENARIO)
    box = page.locator("#timeline").bounding_box()
    page.mouse.move(box["x"] + 110 + (box["width"] - 110) / 4, box["y"] + 30)
    page.mouse.down()
    page.mouse.move(box["x"] + 110 + (box["width"] - 110) / 2, box["y"] + 30)
    page.mouse.up()
    assert page.inner_text("#range") == "Showing 0:25 to 0:50."
    page.click("text=1:03.0")
    assert page.inner_text("#range") == "Showing 0:43 to 1:13."
    page.click("text=Show the whole drive")
    assert page.inner_text("#range") == "Showing 0:00 to 1:40."


def test_user_names_are_rendered_as_text(open_report):
    name = "</script><b id=made>/*common.js*/"
    page = open_report(SCENARIO, name, zones=[Zone(name, (-9, 9), (-50, -30)), *LEFT_HAND_DRIVE])
    assert page.inner_text("h1") == f"Glance report: {name}"
    assert name in page.inner_text("#zones")
    assert page.locator("#made").count() == 0


def test_page_explains_missing_road(open_report):
    page = open_report([lose_face(20)])
    assert "never found" in page.inner_text("#summary")
    assert page.locator(".tile b").all_inner_texts() == ["1", *"\N{EN DASH}" * 3, "100.0%"]
    assert "No verdict: the road was never found" in page.inner_text("#nhtsa")


def test_timeline_draws_drowsiness_level(open_report, tmp_path):
    page = open_report([*drive_attentively(100), *[watch_road(2), close_eyes(0.8)] * 36])
    assert json.loads((tmp_path / "report.json").read_text())["eyes"]["highest_drowsiness"] > 1
    y = 1 - (22 + 20) / page.locator("#timeline").bounding_box()["height"]
    assert page.evaluate(PIXEL, ["timeline", 0.98, y]) == [0xB0, 0x56, 0x8F, 255]
    assert page.evaluate(PIXEL, ["timeline", 0.5, y])[3] == 0


def test_page_shows_agreement_only_with_reference(open_report):
    assert open_report(SCENARIO).is_hidden("#agreement")
    road, lap = (zone for zone in LEFT_HAND_DRIVE if zone.name in ("road", "lap"))
    page = open_report(SCENARIO, reference=[Span(58, 61, road), Span(61, 64, lap), Span(64, 68, road)])
    assert "kappa is 0.78 by zone" in page.inner_text("#kappa")
    assert page.locator("#confusion tbody tr").all_inner_texts() == ["road\t6.0\t1.0", "lap\t·\t3.0"]
    assert page.locator("#disagreements tbody tr").all_inner_texts() == ["1:00.0\t1.00 s\troad\tlap"]
