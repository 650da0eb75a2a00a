"""`lipe study`: glance statistics by participant and task."""

import argparse
import math
import os
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from lipe.cli import arguments, batch, monitor_arguments, source_arguments
from lipe.cli.console import configure_logging, print_message
from lipe.cli.exit_status import ExitStatus
from lipe.errors import InputError
from lipe.executors import IsolatedProcessPool
from lipe.pipeline import batch_directories, study, study_videos
from lipe.pipeline.study_log import StudySettings, StudySource, read_task_log
from lipe.progress import create_progress_bar
from lipe.report.span_table import SpanTable
from lipe.report.study_tables import PAGE_NAME


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument(
        "log",
        type=Path,
        metavar="TASKS",
        help="a CSV of participant,source,task,start_s,end_s, where a source is a gaze table or a video. "
        "The optional columns corrections, reference, speed, road and zones name files for that source",
    )
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="directory for the results"
    )
    parser.add_argument(
        "--min-speed", type=_parse_speed, metavar="KMH", help="leave out time with a known speed below this"
    )
    batch.add_executor_arguments(parser)
    arguments.add_quiet_argument(parser)
    monitor_arguments.add_arguments(parser)
    source_arguments.add_source_arguments(parser)
    arguments.add_tracker_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Validate every input, track the videos, analyze the tables and return the exit status."""
    log, sources = read_task_log(args.log)
    speed_path = Path(args.speed) if args.speed else None
    settings = StudySettings(
        **monitor_arguments.load_settings(args), speed_path=speed_path, min_speed_kmh=args.min_speed
    )
    source_files = [path for source in sources for path in (source.path, *source.files.values())]
    option_files = [*monitor_arguments.get_input_files(args), *arguments.get_option_files(args)]
    study.validate_outputs(args.output, [args.log, *source_files, *option_files])
    videos = [source for source in sources if source.is_video]
    table_paths = {source.path: source.path for source in sources if not source.is_video}
    warn_once, status = cache(print_message), ExitStatus.SUCCESS
    worker_count = min(args.workers or os.process_cpu_count() or 1, len(sources))

    def validate_tables(selected: Sequence[StudySource]) -> None:
        ranges = executor.map(study.read_table_range, [table_paths[source.path] for source in selected])
        for source, recording in _attach_sources(log, selected, ranges):
            study.validate_source(log, source, recording, settings, warn_once)

    with IsolatedProcessPool(worker_count, partial(configure_logging, args.verbose)) as executor:
        source_options = source_arguments.build_source_options(args, threads=0)
        ranges = (study_videos.probe_video_range(source.path, source_options) for source in videos)
        for source, recording in _attach_sources(log, videos, ranges):
            study.validate_source(log, source, recording, settings, warn_once)
        validate_tables([source for source in sources if not source.is_video])
        log.warn_if_converted(warn_once)
        args.output.mkdir(parents=True, exist_ok=True)
        if videos:
            tracked_paths, status = _track_videos(args, log, videos)
            table_paths |= tracked_paths
            validate_tables(videos)  # A header's time range may have been missing or wrong.
        paths = [table_paths[source.path] for source in sources]
        analyze = partial(study.analyze_source, settings=settings)
        results = executor.map(analyze, sources, paths, buffersize=2 * worker_count)
        with create_progress_bar(
            (result for _, result in _attach_sources(log, sources, results)),
            unit="sources",
            total=len(sources),
            enabled=not args.quiet,
        ) as completed_results:
            trial_rows, verdicts = study.write_study(args.output, args.log.name, completed_results, settings)

    if count := sum(bool(row["no_verdict_reason"]) for row in trial_rows):
        print_message(f"{count} of {len(trial_rows)} rows have no NHTSA result: tasks.csv gives the reasons")
    if count := sum(
        (row["unknown_speed_s"] or 0) > monitor_arguments.MAX_UNREPORTED_UNKNOWN_S for row in trial_rows
    ):
        print_message(
            f"{count} of {len(trial_rows)} rows include time with an unknown speed: see unknown_speed_s"
        )
    if not args.quiet:
        for row in verdicts:
            print_message(
                f"{row['task']}: {row['verdict']} ({row['evaluated']} of {row['participants']} evaluated)"
            )
        print_message(f"wrote {args.output / PAGE_NAME} and its tables")
    return status


def _attach_sources[Result](
    log: SpanTable, sources: Sequence[StudySource], results: Iterator[Result]
) -> Iterator[tuple[StudySource, Result]]:
    """Pair each source with its lazy result, so that an error names the source's row."""
    for source in sources:
        with study.annotate_source_errors(log, source):
            result = next(results)
        yield source, result


def _track_videos(
    args: argparse.Namespace, log: SpanTable, videos: Sequence[StudySource]
) -> tuple[dict[Path, Path], ExitStatus]:
    """Track the videos that have no current table. Return the tables by video path, and the exit status."""
    settings, log_directory = batch.build_batch_settings(args), args.log.parent.resolve()
    jobs = [study_videos.create_job(video.path, log_directory, args.output, settings) for video in videos]
    results = {job.file: result for job in jobs if (result := job.get_cached_result())}
    if pending_jobs := [job for job in jobs if job.file not in results]:
        if archive := batch_directories.archive_replaced_tables(pending_jobs):
            print_message(f"moved earlier tables of different videos with the same names to {archive}")
        results |= batch.run_with_progress(args, pending_jobs, len(results))
    batch_directories.remove_stale_partials(job.table for job in jobs if results[job.file].table)
    for video, job in zip(videos, jobs, strict=True):
        if (result := results[job.file]).status != "done":
            print_message(
                f"{log.locate_row(video.trials[0].row_index)}: {result.status}: {video.name}: {result.notes}"
            )
    statuses = [result.status for result in results.values()]
    if "failed" in statuses:
        raise InputError(
            f"{statuses.count('failed')} of {len(jobs)} videos failed; a rerun keeps the others' tables"
        )
    status = ExitStatus.CORRUPT_INPUT if "damaged" in statuses else ExitStatus.SUCCESS
    return {job.video: job.table for job in jobs}, status


def _parse_speed(text: str) -> float:
    try:
        speed_kmh = float(text)
    except ValueError:
        speed_kmh = math.nan
    if not 0 <= speed_kmh < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a speed in km/h of at least 0")
    return speed_kmh
