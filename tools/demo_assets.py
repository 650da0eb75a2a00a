"""Regenerate the demo's files.

python tools/demo_assets.py drive    the bundled video (needs the train extra)
python tools/demo_assets.py images   the documentation's images of its results (needs playwright and chromium)
"""

import argparse
import math
import shutil
import tempfile
from pathlib import Path

import av

from lipe.cli.demo import DEMO_VIDEO_NAME
from lipe.cli.main import main as run_cli

ROOT = Path(__file__).parents[1]
FPS, SIZE, DURATION_S = 25, (640, 480), 30
FIXATIONS_DEG = {  # Pitch and yaw by start time in seconds
    2.0: (1, 4), 3.6: (0, -3), 5.5: (-1, 2), 7.4: (1, -2), 9.2: (0, 0),
    12.0: (13, 32), 13.0: (0, 0),  # The rear-view mirror
    15.0: (-8, 60), 16.1: (0, 1),  # The right mirror
    18.5: (-40, 10), 23.0: (0, 0),  # A phone in the lap
}  # fmt: skip
BLINKS_S = (1.2, 4.7, 8.3, 14.0, 17.2, 23.8)
MICROSLEEP_AT_S, MICROSLEEP_S = 25.5, 2.2
ANIMATION_START_S, ANIMATION_STEP, ANIMATION_SIZE = 9, 3, (480, 360)


def render_drive() -> None:
    from lipe.synthetic.script import Closure, Fixation, Script
    from lipe.synthetic.sequence import Sequence

    events = [Fixation(at_s, *map(math.radians, angles)) for at_s, angles in FIXATIONS_DEG.items()]
    events += [*map(Closure, BLINKS_S), Closure(MICROSLEEP_AT_S, MICROSLEEP_S)]
    script = Script(DURATION_S, events)
    sequence = Sequence(script, 311, "dash", fps=FPS, size=SIZE, eye_distance_px=96, antialias=True)
    with av.open(ROOT / "src/lipe/data" / DEMO_VIDEO_NAME, "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "slow", "crf": "24"})
        stream.cctx.width, stream.cctx.height = SIZE
        for frame in sequence:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.image, "rgb24")))
        container.mux(stream.encode(None))


def capture_images() -> None:
    from playwright.sync_api import sync_playwright

    image_directory = ROOT / "docs/images"
    with tempfile.TemporaryDirectory() as output_directory:
        if run_cli(["demo", "-o", output_directory]):
            raise SystemExit(1)
        with av.open(Path(output_directory, "overlay.mp4")) as container:
            frames = [frame.to_image().resize(ANIMATION_SIZE) for frame in container.decode(video=0)]
        first, *rest = frames[ANIMATION_START_S * FPS :: ANIMATION_STEP]
        first.save(
            image_directory / "demo.webp",
            save_all=True,
            append_images=rest,
            quality=50,
            method=4,
            duration=1000 * ANIMATION_STEP // FPS,
        )
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1000, "height": 1140})
            page.goto(Path(output_directory, "report.html").as_uri())
            page.screenshot(path=image_directory / "report.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("target", choices=["drive", "images"])
    {"drive": render_drive, "images": capture_images}[parser.parse_args().target]()
