"""The options that `lipe monitor` and `lipe report` share."""

import argparse
from pathlib import Path
from typing import Any

from lipe.cli.console import print_message
from lipe.driver.rules import DEFAULT_PRESET, PRESETS
from lipe.driver.zones import LAYOUTS
from lipe.errors import ConfigurationError
from lipe.io.monitor_settings import load_road, load_rules, load_zones
from lipe.tables.gaze_reader import GazeTable
from lipe.tables.speed_log import SpeedLog

MAX_UNREPORTED_UNKNOWN_S = 1.0
FEATURES_BY_SIGNAL = {
    "eyelids": "microsleep, sleep, PERCLOS",
    "head pose": "head movements, camera roll, knock detection",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("monitoring")
    group.add_argument(
        "--rules", default=DEFAULT_PRESET, help=f"{', '.join(PRESETS)} or a TOML file (default: %(default)s)"
    )
    group.add_argument(
        "--zones", default="left", help="the driver's side, left or right, or a TOML file (default: left)"
    )
    group.add_argument("--road", metavar="JSON", help="start from a road saved by monitor --save-road")
    group.add_argument(
        "--speed",
        metavar="SOURCE",
        help="a log of time_s,speed_kmh; for a camera also a FIFO or gpsd://HOST (default: always driving)",
    )


def load_settings(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments of `Monitor`."""
    arguments: dict[str, Any] = {"road": load_road(args.road) if args.road else None}
    for option, names, load in ("rules", PRESETS, load_rules), ("zones", LAYOUTS, load_zones):
        value = getattr(args, option)
        if value.lower() not in names and not Path(value).exists():
            raise ConfigurationError(f"--{option} {value} is neither a file nor one of {', '.join(names)}")
        arguments[option] = value.lower() if value.lower() in names else load(value)
    return arguments


def get_input_files(args: argparse.Namespace) -> list[str | None]:
    return [args.rules, args.zones, args.road, args.speed]


def read_gaze_table(path: str, args: argparse.Namespace) -> GazeTable:
    """Read the gaze table and the speed log, and warn about missing signals."""
    speeds = SpeedLog(args.speed) if args.speed else None
    table = GazeTable(path, speeds)
    if table.missing_signals:
        features = ", ".join(FEATURES_BY_SIGNAL[signal] for signal in table.missing_signals)
        print_message(f"{path} has no {' or '.join(table.missing_signals)}, so these are off: {features}")
    if speeds and (unknown_s := table.measure_unknown_speed()) > MAX_UNREPORTED_UNKNOWN_S:
        print_message(
            f"{args.speed} does not cover the whole drive: the speed is unknown for {unknown_s:.0f} s, "
            "during which all alerts are enabled"
        )
    return table
