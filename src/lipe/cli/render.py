"""`lipe render`: labeled images for training, or a labeled video from a script."""

import argparse
import os
from pathlib import Path

from lipe.cli.arguments import parse_positive_int
from lipe.cli.console import print_message
from lipe.errors import ConfigurationError
from lipe.progress import create_progress_bar
from lipe.synthetic.dataset import IMAGE_RENDERERS, DatasetConfig, render_dataset
from lipe.synthetic.scene_sampling import AngleLimits

LIMIT_HELP = {
    "max_head_yaw_deg": "head yaw from facing the camera",
    "max_eye_deg": "eye yaw in the head",
    "max_eye_down_deg": "downward eye pitch in the head",
}
# Inherited by the workers, whose libraries read it at start-up.
WORKER_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "LP_NUM_THREADS": "0",
    # By default glibc unmaps each freed frame buffer, which causes page faults for the next image.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `lipe render` to `parser`."""
    parser.add_argument(
        "out", type=Path, metavar="OUT", help="the output directory for images, or the video file"
    )
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--count", type=parse_positive_int, metavar="N", help="total number of images in OUT")
    mode.add_argument("--script", type=Path, metavar="FILE", help="a TOML script to render as video")
    group = parser.add_argument_group("images", argument_default=argparse.SUPPRESS)
    group.add_argument(
        "--workers", type=parse_positive_int, metavar="N", help="processes (default one per core)"
    )
    group.add_argument("--seed", type=int, metavar="N", help=f"random seed (default {DatasetConfig.seed})")
    group.add_argument(
        "--per-person",
        dest="images_per_person",
        type=parse_positive_int,
        metavar="N",
        help=f"images per person (default {DatasetConfig.images_per_person})",
    )
    group.add_argument(
        "--conditions",
        choices=IMAGE_RENDERERS,
        help=f"the distribution of scenes (default {DatasetConfig.conditions})",
    )
    for name, description in LIMIT_HELP.items():
        help_text = f"maximum {description} (default {getattr(AngleLimits, name):g})"
        group.add_argument(f"--{name.replace('_', '-')}", type=float, metavar="DEGREES", help=help_text)


def run(args: argparse.Namespace) -> None:
    """Render the images or the video that `args` describes."""
    limits = {name: getattr(args, name) for name in LIMIT_HELP if name in args}
    options = {
        name: getattr(args, name) for name in ("seed", "images_per_person", "conditions") if name in args
    }
    if not args.script:
        config = DatasetConfig(**options, limits=AngleLimits(**limits))
        _render_images(args.out, args.count, config, getattr(args, "workers", os.process_cpu_count() or 1))
    elif limits or options or "workers" in args:
        raise ConfigurationError(
            "the options for images cannot be combined with --script: set them in the script"
        )
    else:
        _render_video(args.script, args.out)


def _render_images(directory: Path, image_count: int, config: DatasetConfig, worker_count: int) -> None:
    os.environ.update(WORKER_ENVIRONMENT)
    counts = render_dataset(directory, image_count, config, worker_count)
    initial_count = next(counts)
    total = max(image_count, initial_count)
    with create_progress_bar(unit="images", total=total, initial=initial_count) as progress:
        for count in counts:
            progress.update(count - progress.n)


def _render_video(script_path: Path, video_path: Path) -> None:
    # Imported here, because images do not need FFmpeg.
    from lipe.synthetic.script_files import read_sequence
    from lipe.synthetic.sequence_writer import write_video

    with create_progress_bar(read_sequence(script_path), unit="frames") as frames:
        write_video(frames, video_path, print_message)
