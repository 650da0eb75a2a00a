"""The `lipe` command. Each subcommand is a module of this package with `add_arguments(parser)` and `run(args)`."""

import argparse
import importlib
import logging
import sys
from collections.abc import Sequence
from typing import NoReturn

import lipe
from lipe.cli import console
from lipe.cli.exit_status import ExitStatus
from lipe.cli.signals import exit_immediately, handle_stop_signals
from lipe.errors import LipeError
from lipe.filesystem.urls import redact_urls_in_text
from lipe.process_setup import configure_process, limit_blas_threads

logger = logging.getLogger(__name__)

COMMANDS = {
    "demo": "run everything on a bundled, rendered drive",
    "run": "write the gaze in every frame of a video, images or a camera",
    "monitor": "raise distraction and drowsiness alerts",
    "check": "check whether a camera is mounted well enough",
    "report": "write a glance report for a gaze table",
    "study": "write glance statistics by participant and task",
    "zones": "fit a vehicle's zones to looks at named targets",
    "calibrate": "fit a personal profile from looks at known targets",
    "batch": "run every video in a directory",
    "render": "render labelled faces",
    "train": "train a model on labelled faces",
    "evaluate": "score a model on labelled faces",
    "export": "turn a training run into a model file",
}
TRAIN_EXTRA_COMMANDS = {"render", "train", "evaluate", "export"}
TABLE_COMMANDS = {"export", "monitor"}
"""Commands that start without FFmpeg. `monitor` loads it if its source is not a table."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its `ExitStatus`. A usage error raises `SystemExit`."""
    argv = sys.argv[1:] if argv is None else argv
    command = next((argument for argument in argv if not argument.startswith("-")), "")
    console.reopen_closed_streams()
    if command not in TRAIN_EXTRA_COMMANDS:
        limit_blas_threads()
    try:
        # An exception raised inside the import of an extension module can be replaced or lost.
        with handle_stop_signals(exit_immediately):
            args = _create_parser(command).parse_args(argv)
            _configure_command(command, args)
        with handle_stop_signals():
            return int(args.run(args) or ExitStatus.SUCCESS)
    except BrokenPipeError:  # The reader has what it needs, as in `lipe run drive.mp4 | head`.
        logger.debug("an output pipe was closed")
    except LipeError as error:
        logger.debug("the command failed", exc_info=True)
        option = getattr(error, "option", None)
        console.print_message(f"{error} (--{option})" if option else str(error))
    except OSError as error:
        logger.debug("the command failed", exc_info=True)
        console.print_message(console.format_os_error(error))
    except ModuleNotFoundError as error:
        if command not in TRAIN_EXTRA_COMMANDS:
            raise
        console.print_message(f"{command} needs {error.name}: install lipe-gaze with its train extra")
    except KeyboardInterrupt:
        console.print_message("interrupted")
        return ExitStatus.INTERRUPTED
    finally:
        console.flush_streams()
    return ExitStatus.FAILURE


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(redact_urls_in_text(message))


def _create_parser(command: str) -> argparse.ArgumentParser:
    """Import only the module of `command`: the others would add start-up time, and some need PyTorch."""
    parser = _ArgumentParser(prog="lipe", description="Gaze estimation and driver monitoring on a CPU.")
    parser.add_argument("--version", action="version", version=f"lipe {lipe.__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name == command:
            module = importlib.import_module(f"lipe.cli.{name}")
            subparser.add_argument("-v", "--verbose", action="store_true", help="print debug messages")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    return parser


def _configure_command(command: str, args: argparse.Namespace) -> None:
    console.configure_logging(args.verbose)
    if command != "report":  # It loads neither OpenCV nor FFmpeg.
        configure_process(getattr(args, "threads", None) or 1, uses_video=command not in TABLE_COMMANDS)
    logger.debug("lipe %s, command %s", lipe.__version__, command)
