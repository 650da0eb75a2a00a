"""The input and output directories of a batch."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path

from lipe.errors import OutputError
from lipe.filesystem.atomic import PARTIAL_STEM_PATTERN
from lipe.filesystem.output_checks import has_content, validate_output_path
from lipe.filesystem.paths import PathName, is_same_file
from lipe.imaging.image_files import get_natural_sort_key
from lipe.pipeline.batch import Job
from lipe.pipeline.receipts import (
    SUMMARY_COLUMNS,
    JobResult,
    Receipt,
    get_receipt_path,
    identify_video,
    read_receipt,
)
from lipe.sources.formats import VIDEO_SUFFIXES
from lipe.tables.formats import FORMATS_BY_SUFFIX
from lipe.tables.readers import has_columns
from lipe.tables.writer import open_table

SUMMARY_NAME = "summary.csv"
SYSTEM_DIRECTORIES = {"lost+found", "System Volume Information", "$RECYCLE.BIN"}


def find_videos(input_directory: Path, output_directory: Path) -> tuple[list[Path], list[Path]]:
    """Return the videos and the other files, as relative paths in natural order.

    Hidden files and tables under `output_directory` are in neither list. Symlinks are followed, and no
    directory is listed twice.
    """

    def raise_error(error: OSError) -> None:
        raise error

    videos: list[Path] = []
    other_files: list[Path] = []
    visited = set()
    for parent, directories, names in os.walk(input_directory, onerror=raise_error, followlinks=True):
        if (resolved := Path(parent).resolve()) in visited:
            directories.clear()
            continue
        visited.add(resolved)
        visible = (name for name in directories if name[0] != "." and name not in SYSTEM_DIRECTORIES)
        directories[:] = sorted(visible, key=lambda name: (Path(parent, name).is_symlink(), name))
        is_output = resolved.is_relative_to(output_directory.resolve())
        for path in (Path(parent, name).relative_to(input_directory) for name in names if name[0] != "."):
            if path.suffix.lower() in VIDEO_SUFFIXES:
                videos.append(path)
            elif not (is_output and path.suffix and path.suffix in FORMATS_BY_SUFFIX):
                other_files.append(path)
    return sorted(videos, key=get_natural_sort_key), sorted(other_files, key=get_natural_sort_key)


def validate_summary_path(output_directory: Path, inputs: Iterable[PathName | None]) -> None:
    """Raise `OutputError` if writing the summary would replace a file that is not a summary."""
    path = output_directory / SUMMARY_NAME
    validate_output_path(path, inputs)
    if has_content(path) and not has_columns(path, ["file", "status", "face_share"]):
        raise OutputError(f"{path} is not a batch summary: move it, or name another directory")


def archive_replaced_tables(jobs: Sequence[Job]) -> Path | None:
    """Move each table that a job would replace, but that was not made from the job's video, to a new directory.

    Returns:
        The subdirectory of the output directory with those tables and a copy of the summary, if there are any.

    Raises:
        OutputError: Such a table was made from another input directory. Nothing is moved.
    """
    replaced = []
    for job in jobs:
        receipt = read_receipt(get_receipt_path(job.table))
        if not job.table.is_file() or not os.access(job.video, os.R_OK) or _describes_video(receipt, job):
            continue
        if (
            receipt
            and receipt.input_directory
            and not is_same_file(receipt.input_directory, job.input_directory)
        ):
            raise OutputError(
                f"{job.table} was made from {Path(receipt.input_directory, job.file)}, not from {job.video}: "
                "name another output directory"
            )
        replaced.append(job.table)
    if not replaced:
        return None
    output_directory = jobs[0].output_directory
    archive = next(
        path for number in count(1) if not (path := output_directory / f"replaced-{number}").exists()
    )
    archive.mkdir()
    if (output_directory / SUMMARY_NAME).is_file():
        (output_directory / SUMMARY_NAME).copy_into(archive, preserve_metadata=True)
    for table in replaced:
        target_directory = archive / table.parent.relative_to(output_directory)
        target_directory.mkdir(parents=True, exist_ok=True)
        table.move_into(target_directory)
        if get_receipt_path(table).exists():
            get_receipt_path(table).move_into(target_directory)
    return archive


def remove_stale_partials(tables: Iterable[Path]) -> None:
    """Remove the partial files that interrupted runs left for `tables`, which are now complete."""
    complete = set(tables)
    for directory in {table.parent for table in complete}:
        for path in directory.iterdir():
            stem = PARTIAL_STEM_PATTERN.sub("", path.stem)
            if stem != path.stem and {directory / stem, directory / (stem + path.suffix)} & complete:
                path.unlink(missing_ok=True)


def write_summary(output_directory: Path, jobs: Sequence[Job], results: Mapping[Path, JobResult]) -> None:
    """Write a row for each job's result by `Job.file`, and for each table of another video from an earlier run."""
    job_by_file = {job.file.as_posix(): job for job in jobs}
    current_receipts = {get_receipt_path(job.table) for job in jobs}
    rows = []
    for path in sorted(set(output_directory.rglob(".*.done")) - current_receipts):
        if (receipt := read_receipt(path)) is None or receipt.result.table is None:
            continue
        table, job = output_directory / receipt.result.table, job_by_file.get(receipt.result.file)
        # The receipts of an archive or a nested output directory have paths relative to that directory.
        if (
            get_receipt_path(table) == path
            and table.exists()
            and not (job and _describes_video(receipt, job))
        ):
            rows.append(receipt.result)
    rows += [results[job.file] for job in jobs]
    with open_table(output_directory / SUMMARY_NAME, SUMMARY_COLUMNS) as summary:
        for result in sorted(rows, key=lambda result: get_natural_sort_key(Path(result.file))):
            summary.write_row(result.encode_row())


def _describes_video(receipt: Receipt | None, job: Job) -> bool:
    try:
        return receipt is not None and receipt.video.has_same_content(identify_video(job.video))
    except OSError:
        return False
