"""Batch jobs: each tracks one video into one gaze table."""

import hashlib
import inspect
import logging
import math
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from logging.handlers import QueueHandler
from pathlib import Path
from queue import SimpleQueue

import numpy as np

import lipe
from lipe.errors import DependencyError, LipeError
from lipe.face.eye_tracker import EYE_NETWORK_PATH
from lipe.gaze.model import BUNDLED_MODELS
from lipe.gaze.tracker import Tracker
from lipe.geometry import angles_from_vector
from lipe.pipeline.frame_tracker import TrackerOptions
from lipe.pipeline.receipts import (
    JobResult,
    Receipt,
    get_receipt_path,
    identify_video,
    read_receipt,
    write_receipt,
)
from lipe.pipeline.session import TrackingSession
from lipe.pipeline.stream_selection import open_face_stream
from lipe.process_setup import configure_process
from lipe.sources.base import SourceOptions
from lipe.sources.video_file import VideoFile
from lipe.tables.formats import resolve_table_format

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class BatchSettings:
    """The options that all jobs of a batch share. Build them with `create_settings`."""

    source: SourceOptions
    tracker: TrackerOptions
    gaze_format: str
    landmarks: bool
    fingerprint: str
    """A digest of everything that affects a table, other than the video."""


@dataclass(frozen=True)
class Job:
    """One video. Its table keeps the video's subdirectory and full name, so two tables never collide."""

    input_directory: Path
    output_directory: Path
    file: Path
    """Relative to `input_directory`."""
    settings: BatchSettings

    @property
    def video(self) -> Path:
        """The path of the video."""
        return self.input_directory / self.file

    @property
    def table(self) -> Path:
        """The path of the gaze table."""
        suffix = "csv" if self.settings.gaze_format == "openface" else self.settings.gaze_format
        return self.output_directory / f"{self.file}.{suffix}"

    def get_cached_result(self) -> JobResult | None:
        """Return the result of an earlier run with the same video and settings, if its table is intact."""
        receipt = read_receipt(get_receipt_path(self.table))
        with suppress(OSError):
            if (
                receipt
                and receipt.fingerprint == self.settings.fingerprint
                and receipt.table_size == self.table.stat().st_size
                and receipt.video == identify_video(self.video)
            ):
                return receipt.result
        return None


def create_settings(
    source: SourceOptions, tracker: TrackerOptions, gaze_format: str = "csv", landmarks: bool = False
) -> BatchSettings:
    """Resolve the options of a batch. Raise `LipeError` if the format or the model is unavailable."""
    resolve_table_format("", None if gaze_format == "openface" else gaze_format)
    arguments = inspect.signature(Tracker).bind(**tracker)
    arguments.apply_defaults()
    options = arguments.arguments
    model = options.pop("model")
    model_path = BUNDLED_MODELS.get(model, Path(model)).absolute()
    if model not in BUNDLED_MODELS:
        tracker = {**tracker, "model": model_path}  # A cluster's workers have another working directory.
    del options["threads"]
    description = lipe.__version__, replace(source, thread_count=0), options, gaze_format, landmarks
    digest = hashlib.sha256(repr(description).encode())
    digest.update(model_path.read_bytes())
    digest.update(EYE_NETWORK_PATH.read_bytes())
    return BatchSettings(source, tracker, gaze_format, landmarks, digest.hexdigest())


def run_jobs(jobs: Sequence[Job], executor: Executor) -> Iterator[tuple[Job, JobResult]]:
    """Yield each job with its result in order of completion. The largest videos start first."""
    by_size = sorted(jobs, key=lambda job: -job.video.stat().st_size if job.video.exists() else 0)
    job_by_future = {executor.submit(run_job, job): job for job in by_size}
    for future in as_completed(job_by_future):
        if future.cancelled():
            raise DependencyError("the cluster cancelled the jobs: run the same command again to resume")
        job = job_by_future[future]
        try:
            result = future.result()
        except Exception as error:  # One failed job must not end the others.
            logger.debug("%s failed", job.video, exc_info=True)
            result = _create_failure(job, error)
        yield job, result


def run_job(job: Job) -> JobResult:
    """Write the table and the receipt of one video. This is the entry point of a local or Dask worker."""
    settings = job.settings
    configure_process(settings.tracker.get("threads", 1))
    notes: list[str] = []
    first_time_s, last_time_s, gaze_count, gaze_sum = math.inf, 0.0, 0, np.zeros(3)
    try:
        video = identify_video(job.video)
        job.table.parent.mkdir(parents=True, exist_ok=True)
        source = open_face_stream(
            lambda options: VideoFile(job.video, options, notes.append), settings.source, notes.append
        )
        with (
            _collect_warnings(notes),
            TrackingSession(source, settings.tracker, notes.append, overwrite=True) as session,
        ):
            session.add_gaze_table(job.table, settings.gaze_format, settings.landmarks)
            for frame, gaze in session:
                first_time_s, last_time_s = min(first_time_s, frame.time_s), frame.time_s
                if gaze is not None and gaze.source == "eyes":
                    gaze_count, gaze_sum = gaze_count + 1, gaze_sum + gaze.vector
            get_receipt_path(job.table).unlink(missing_ok=True)  # It describes the table being replaced.
    except (LipeError, OSError) as error:
        logger.debug("%s failed", job.video, exc_info=True)
        return _create_failure(job, error, notes)
    mean_pitch, mean_yaw = map(float, angles_from_vector(gaze_sum)) if gaze_count else (None, None)
    result = JobResult(
        file=job.file.as_posix(),
        status="damaged" if source.corruption_count else "done",
        table=job.table.relative_to(job.output_directory).as_posix(),
        frame_count=session.frame_count,
        duration_s=last_time_s - first_time_s,
        face_fraction=session.face_count / session.frame_count,
        gaze_fraction=gaze_count / session.frame_count,
        mean_pitch=mean_pitch,
        mean_yaw=mean_yaw,
        notes=_join_notes(job, notes),
    )
    input_directory, table_size = str(job.input_directory.resolve()), job.table.stat().st_size
    write_receipt(
        get_receipt_path(job.table), Receipt(input_directory, video, settings.fingerprint, table_size, result)
    )
    return result


@contextmanager
def _collect_warnings(notes: list[str]) -> Iterator[None]:
    """Append the package's logged warnings on this thread to `notes`. A Dask worker can run several jobs."""
    records: SimpleQueue[logging.LogRecord] = SimpleQueue()
    handler, thread_id = QueueHandler(records), threading.get_ident()
    handler.addFilter(lambda record: record.levelno >= logging.WARNING and record.thread == thread_id)
    logging.getLogger("lipe").addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger("lipe").removeHandler(handler)
        notes += dict.fromkeys(records.get().getMessage() for _ in range(records.qsize()))


def _create_failure(job: Job, error: BaseException, notes: Sequence[str] = ()) -> JobResult:
    message = str(error) if isinstance(error, LipeError | OSError) else repr(error)
    return JobResult(job.file.as_posix(), "failed", notes=_join_notes(job, [message, *notes]))


def _join_notes(job: Job, notes: Sequence[str]) -> str:
    """Join messages without the video's path, which the row already names."""
    return "; ".join(notes).replace(f"{job.video}: ", "").replace(f"{job.video} ", "the file ")
