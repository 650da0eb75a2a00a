"""Command-line options that locate data and peers. Each defaults to an environment variable."""

import argparse
import os
from pathlib import Path

PATH_OPTIONS = {
    "--data": ("LIPE_DATA", "the directory of real faces and clips"),
    "--cabins": ("LIPE_CABIN_DATA", "the directory of real in-car clips"),
    "--peer-python": ("LIPE_PEER_PYTHON", "the interpreter of the peers' environment"),
    "--peer-models": ("LIPE_PEER_MODELS", "the directory of Intel's models"),
}


def create_parser(description: str | None, *required_paths: str) -> argparse.ArgumentParser:
    """Return a parser with `required_paths`, which are keys of `PATH_OPTIONS`."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_path_options(parser, *required_paths, required=True)
    return parser


def add_path_options(parser: argparse.ArgumentParser, *options: str, required: bool = False) -> None:
    """Add `options`, which are keys of `PATH_OPTIONS`. An environment variable satisfies `required`."""
    for option in options:
        variable, description = PATH_OPTIONS[option]
        default = os.environ.get(variable) or None
        parser.add_argument(
            option,
            type=Path,
            default=default,
            required=required and not default,
            help=f"{description} (default: ${variable})",
        )
