"""The options of `lipe monitor` for unattended use, and the outputs that they open."""

import argparse
import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from lipe.cli.arguments import parse_positive_int
from lipe.cli.console import print_message
from lipe.driver.monitor import Monitor
from lipe.errors import ConfigurationError
from lipe.pipeline.alerting.alarm import Alarm
from lipe.pipeline.alerting.command import AlertCommand
from lipe.pipeline.alerting.dispatcher import AlertDispatcher
from lipe.pipeline.alerting.log_directory import LogDirectory
from lipe.pipeline.monitoring import UpdateHandler

DEFAULT_MAX_CLIPS_MB = 1000


def add_alert_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `open_alert_outputs` reads."""
    group = parser.add_argument_group("unattended use")
    group.add_argument(
        "--log-dir",
        type=Path,
        metavar="DIR",
        help="append alerts to daily files in DIR, and keep the road there",
    )
    group.add_argument("--vehicle", metavar="NAME", help="the name in each record (default: the host name)")
    group.add_argument("--clips", action="store_true", help="store a clip of each alert in the log directory")
    group.add_argument(
        "--max-clips-mb",
        type=parse_positive_int,
        metavar="N",
        help=f"remove the oldest clips above this total size (default {DEFAULT_MAX_CLIPS_MB})",
    )
    group.add_argument("--sound", action="store_true", help="play a tone while an alert is active")
    group.add_argument(
        "--on-alert",
        metavar="COMMAND",
        help="run a program, without a shell, with each alert as JSON on its input",
    )


def has_alert_outputs(args: argparse.Namespace) -> bool:
    """Return whether the alerts go anywhere other than to tables."""
    return bool(args.log_dir or args.sound or args.on_alert is not None)


def validate_alert_arguments(args: argparse.Namespace) -> None:
    """Raise `ConfigurationError` for an option that has no effect without another."""
    if args.clips and not args.log_dir:
        raise ConfigurationError("--clips needs --log-dir")
    if args.max_clips_mb and not args.clips:
        raise ConfigurationError("--max-clips-mb needs --clips")
    if args.vehicle and not (args.log_dir or args.on_alert):
        raise ConfigurationError("--vehicle needs --log-dir or --on-alert")


@contextmanager
def open_alert_outputs(
    args: argparse.Namespace, monitor: Monitor, log: LogDirectory | None, is_live: bool
) -> Iterator[list[UpdateHandler]]:
    """Open the alarm, the alert command and the clip recorder, and yield the handlers that feed them and `log`."""
    if not has_alert_outputs(args):
        yield []
        return
    with ExitStack() as stack:
        dispatcher = AlertDispatcher(monitor, args.vehicle or socket.gethostname(), log)
        if args.on_alert is not None:
            dispatcher.command = stack.enter_context(closing(AlertCommand(args.on_alert, print_message)))
        if args.clips:
            from lipe.pipeline.alerting.clips import ClipRecorder  # Loads FFmpeg.

            max_bytes = (args.max_clips_mb or DEFAULT_MAX_CLIPS_MB) * 10**6
            recorder = ClipRecorder(args.log_dir, max_bytes, is_live, print_message)
            dispatcher.clips = stack.enter_context(closing(recorder))
        if args.sound:
            dispatcher.alarm = stack.enter_context(closing(Alarm()))
        with closing(dispatcher):
            yield [dispatcher.handle_update]
