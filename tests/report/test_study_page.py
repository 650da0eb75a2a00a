"""The study's page, in a real browser."""

import pytest
from scenarios import drive_attentively, look_at, lose_face, watch_road, write_table
from video_helpers import run_cli

NAME = "</script><b id=made>/*DATA*/"


def test_page_compares_tasks_and_keeps_names_as_text(page, tmp_path):
    for name, segment in ("a", look_at("lap", 3)), ("b", look_at("lap", 15)), ("c", lose_face(15)):
        write_table(tmp_path / f"{name}.csv", [*drive_attentively(30), segment, watch_road(20)], fps=10)
    (tmp_path / "coder.csv").write_text("start_s,end_s,zone\n29,32,road\n32,33,lap\n")
    rows = [f"{name},{name}.csv,baseline,0,30,\n{name},{name}.csv,{NAME},30,50," for name in "bca"]
    header = "participant,source,task,start_s,end_s,reference"
    (tmp_path / "log.csv").write_text("\n".join([header, *rows]) + "coder.csv\n")
    assert run_cli("study", tmp_path / "log.csv", "-o", tmp_path / "out") == 0
    page.goto((tmp_path / "out/study.html").as_uri())

    assert page.locator("#made").count() == 0
    assert page.locator("#verdicts tbody tr").all_inner_texts() == [
        "baseline\t3\t3 of 3\t3 of 3\t3 of 3\t21\tundecided",
        f"{NAME}\t3\t2 of 2\t0 of 2\t1 of 2\t21\tundecided",
    ]
    dots = page.locator("#plots svg").first.locator("circle")
    assert dots.all_text_contents()[3:] == ["b: 15.00 s", "c: 0.00 s", "a: 3.00 s"]
    long_x, zero_x, short_x = (float(dot.get_attribute("cx")) for dot in dots.all()[3:])
    assert (long_x - zero_x) / (short_x - zero_x) == pytest.approx(5)
    assert "lap: 30.0%" in page.locator("#zones rect").all_text_contents()
    assert "No result: 75.0% of the data is missing" in page.inner_text("#trials")
    assert page.locator("#disagreements tbody tr").all_inner_texts() == ["a.csv at 0:30.0\t2.00 s\troad\tlap"]
