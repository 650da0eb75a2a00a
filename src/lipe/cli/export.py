"""`lipe export`: write trained networks as a model file, or the Student as an ONNX file."""

import argparse
import logging
from pathlib import Path

from lipe.errors import InputError
from lipe.filesystem.output_checks import validate_output_path, validate_suffix
from lipe.training.model_bundle import ModelBundle
from lipe.training.onnx_export import write_onnx
from lipe.training.train import RESULT_FILE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that `run` reads."""
    parser.add_argument(
        "source",
        metavar="RUN",
        help="the directory of a finished run of lipe train, default, open or a model file",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("model.lipe"),
        metavar="FILE",
        help="a .lipe model file (default model.lipe), or a .onnx file of the Student",
    )


def run(args: argparse.Namespace) -> None:
    """Write the format that the output's suffix selects."""
    result_path = Path(args.source, RESULT_FILE)
    validate_output_path(args.output, [args.source, result_path])
    validate_suffix(args.output, ".lipe", ".onnx")
    if result_path.is_file():
        bundle = ModelBundle.read_checkpoint(result_path)
    elif result_path.parent.is_dir():
        raise InputError(f"{args.source} is not a finished run of lipe train: it has no {RESULT_FILE}")
    else:
        bundle = ModelBundle.read_model(args.source)
    if args.output.suffix.lower() == ".onnx":
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It warns that torchvision is absent.
        write_onnx(bundle.student, args.output)
    else:
        bundle.write_model(args.output)
