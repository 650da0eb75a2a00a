"""`lipe batch`: every video in a directory."""

import argparse
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from lipe.cli import arguments, source_arguments
from lipe.cli.console import configure_logging, print_message
from lipe.cli.exit_status import ExitStatus
from lipe.errors import InputError
from lipe.executors import IsolatedProcessPool, connect_cluster
from lipe.gaze.tracker import Tracker
from lipe.pipeline import batch_directories
from lipe.pipeline.batch import BatchSettings, Job, create_settings, run_jobs
from lipe.pipeline.receipts import JobResult
from lipe.progress import create_progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("input_directory", type=Path, metavar="DIR", help="searched recursively for videos")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT", help="directory for the tables"
    )
    arguments.add_format_arguments(parser)
    add_executor_arguments(parser)
    arguments.add_quiet_argument(parser)
    source_arguments.add_source_arguments(parser)
    arguments.add_tracker_arguments(parser)


def add_executor_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--workers` and `--scheduler`."""
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--workers", type=arguments.parse_positive_int, metavar="N", help="default: one for each core"
    )
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def run(args: argparse.Namespace) -> int:
    """Run the videos that have no current table, write the summary and return the exit status."""
    for path in args.input_directory, args.output:
        if path.is_file():
            raise InputError(f"{path} is a file: lipe batch reads one directory and writes to another")
    videos, other_files = batch_directories.find_videos(args.input_directory, args.output)
    _report_skipped_files(other_files)
    if not videos:
        raise InputError(f"{args.input_directory} has no videos in it")
    settings = build_batch_settings(args, args.format or "csv", args.landmarks)
    output_directory = args.output.absolute()
    jobs = [Job(args.input_directory.absolute(), output_directory, file, settings) for file in videos]
    output_directory.mkdir(parents=True, exist_ok=True)
    batch_directories.validate_summary_path(args.output, arguments.get_option_files(args))
    results = {job.file: result for job in jobs if (result := job.get_cached_result())}
    cached_count = len(results)
    if pending_jobs := [job for job in jobs if job.file not in results]:
        if archive := batch_directories.archive_replaced_tables(pending_jobs):
            print_message(f"moved earlier tables of different videos with the same names to {archive}")
        try:
            results |= run_with_progress(args, pending_jobs, cached_count)
        except KeyboardInterrupt:
            print_message("interrupted: the same command resumes")
            return ExitStatus.INTERRUPTED
    batch_directories.remove_stale_partials(job.table for job in jobs if results[job.file].table)
    batch_directories.write_summary(output_directory, jobs, results)
    for result in (results[file] for file in videos):
        if result.notes or result.status != "done":
            print_message(f"{result.status}: {result.file}: {result.notes}")
    counts = Counter(result.status for result in results.values())
    if not args.quiet:
        totals = ", ".join(f"{counts[status]} {status}" for status in ("done", "damaged", "failed"))
        summary_path = args.output / batch_directories.SUMMARY_NAME
        print_message(f"{totals} ({cached_count} kept from an earlier run): see {summary_path}")
    if counts["failed"]:
        return ExitStatus.FAILURE
    return ExitStatus.CORRUPT_INPUT if counts["damaged"] else ExitStatus.SUCCESS


def build_batch_settings(
    args: argparse.Namespace, gaze_format: str = "csv", landmarks: bool = False
) -> BatchSettings:
    """Return the settings that the source and tracker options describe."""
    # A worker has one core by default, so a decoder thread would not add throughput.
    source_options = source_arguments.build_source_options(args, args.threads or 0)
    tracker_options = arguments.build_tracker_options(args)
    if not args.scheduler:
        Tracker(**tracker_options).close()  # An invalid option fails once, not for every video.
    return create_settings(source_options, tracker_options, gaze_format, landmarks)


def run_with_progress(
    args: argparse.Namespace, jobs: Sequence[Job], cached_count: int = 0
) -> dict[Path, JobResult]:
    """Run `jobs` on the executor that `args` selects, and return their results by `Job.file`."""
    pool: AbstractContextManager[Executor]
    if args.scheduler:
        pool = connect_cluster(args.scheduler, print_message)
    else:
        worker_count = args.workers or max((os.process_cpu_count() or 1) // (args.threads or 1), 1)
        pool = IsolatedProcessPool(worker_count, partial(configure_logging, True) if args.verbose else None)
    with (
        pool as executor,
        create_progress_bar(
            run_jobs(jobs, executor),
            unit="videos",
            total=cached_count + len(jobs),
            initial=cached_count,
            enabled=not args.quiet,
        ) as completed_jobs,
    ):
        return {job.file: result for job, result in completed_jobs}


def _report_skipped_files(files: Sequence[Path]) -> None:
    """Print one line for each suffix that is not a video format."""
    files_by_suffix = defaultdict(list)
    for file in files:
        files_by_suffix[file.suffix.lower()].append(file)
    for suffix, (first, *others) in files_by_suffix.items():
        names = f"{first} and {len(others)} more" if others else first
        print_message(f"skipped {names}: {suffix or 'a name without a suffix'} is not a known video format")
