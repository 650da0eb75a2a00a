"""The analysis of a study: validation, one task for each source, and the output tables."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from lipe.errors import InputError, LipeError, OutputError, WarningHandler
from lipe.filesystem.atomic import atomic_write
from lipe.filesystem.output_checks import OutputRegistry, has_content
from lipe.filesystem.paths import PathName
from lipe.pipeline.study_log import StudySettings, StudySource, Trial
from lipe.report import study_tables
from lipe.report.agreement import Agreement, compare_glances
from lipe.report.analysis import DriveAnalysis
from lipe.report.glance_table import encode_glances
from lipe.report.nhtsa import Criteria
from lipe.report.span_table import SpanTable
from lipe.report.spans import Span, intersect_spans, merge_adjacent, subtract_spans, sum_durations
from lipe.report.study_tables import PAGE_NAME, TABLE_COLUMNS, Row
from lipe.tables.gaze_reader import GazeTable
from lipe.tables.gaze_schema import GAZE_ANGLE_COLUMNS, GAZE_VECTOR_COLUMNS
from lipe.tables.readers import has_columns
from lipe.tables.sinks import Sink, write_all
from lipe.tables.speed_log import SpeedLog
from lipe.tables.time_series import read_time_series_chunks
from lipe.tables.writer import TableWriter


class TrialResult(NamedTuple):
    """One trial's rows of `tasks.csv` and `zones.csv`, and its NHTSA criteria."""

    trial: Trial
    row: Row
    zone_rows: list[Row]
    criteria: Criteria | None


class SourceResult(NamedTuple):
    """The results of one recording."""

    name: str
    trials: list[TrialResult]
    glance_rows: list[list[Any]]
    agreement: Agreement | None


@contextmanager
def annotate_source_errors(log: SpanTable, source: StudySource) -> Iterator[None]:
    """Prefix a `LipeError` with the location of the first row that names `source`."""
    try:
        yield
    except LipeError as error:
        raise InputError(f"{log.locate_row(source.trials[0].row_index)}: {error}") from error


def read_table_range(path: Path) -> Span:
    """Return the time range of a gaze table. Raise `InputError` if it is not one."""
    edges = [table["time_s"][[0, -1]].tolist() for table in read_time_series_chunks(path, [])]
    if not (has_columns(path, GAZE_ANGLE_COLUMNS) or has_columns(path, GAZE_VECTOR_COLUMNS)):
        raise InputError(f"{path} is not a gaze table: it has neither pitch,yaw nor gaze_x,gaze_y,gaze_z")
    return Span(edges[0][0], edges[-1][1])


def validate_source(
    log: SpanTable, source: StudySource, recording: Span, settings: StudySettings, on_warning: WarningHandler
) -> None:
    """Raise `InputError` if a file of `source` is invalid, or a span is outside the time range `recording`."""
    for trial in source.trials:
        log.validate_range(trial.row_index, recording, source.name)
    with annotate_source_errors(log, source):
        inputs = source.load_inputs(settings)
        for labels in filter(None, (inputs.corrections, inputs.reference)):
            labels.validate_range(recording, source.name, on_warning)


def validate_outputs(output_directory: Path, inputs: Iterable[PathName | None]) -> None:
    """Raise `OutputError` if the study would replace one of `inputs`, or a table that no study wrote."""
    if not output_directory.exists():
        return
    if not output_directory.is_dir():
        raise OutputError(f"{output_directory} is a file: the output must be a directory")
    outputs = OutputRegistry(inputs)
    outputs.register(output_directory / PAGE_NAME)
    for name, columns in TABLE_COLUMNS.items():
        outputs.register(path := output_directory / name)
        if has_content(path) and not has_columns(path, list(columns)):
            raise OutputError(f"{path} is not from an earlier study: move it, or name another directory")


def analyze_source(source: StudySource, table_path: Path, settings: StudySettings) -> SourceResult:
    """Analyze the whole gaze table of `source`, then each of its trials. This runs in a worker process."""
    inputs = source.load_inputs(settings)
    corrections = inputs.corrections.spans if inputs.corrections else ()
    table = GazeTable(table_path, inputs.speeds)
    analysis = DriveAnalysis(table, settings.rules, inputs.zones, inputs.road, corrections)
    trials: list[TrialResult] = []
    glance_rows: list[list[Any]] = []
    for trial in source.trials:
        windows, unknown_speed_s = [trial.span], None
        if inputs.speeds and settings.min_speed_kmh:
            times = analysis.frames.select_range(trial.span.start_s, trial.span.end_s).times.tolist()
            slow_spans, unknown_spans = _classify_speeds(times, inputs.speeds, settings.min_speed_kmh)
            unknown_speed_s = sum_durations(intersect_spans(unknown_spans, windows))
            windows = list(subtract_spans(windows, slow_spans))
        section, key = (
            analysis.analyze_section(windows),
            {"participant": trial.participant, "task": trial.task},
        )
        row = key | {"source": source.name, "unknown_speed_s": unknown_speed_s}
        row |= study_tables.encode_trial(analysis, trial.span, section)
        zone_rows = [key | zone_row for zone_row in study_tables.encode_zones(analysis, section)]
        trials.append(TrialResult(trial, row, zone_rows, section.metrics["nhtsa"]))
        glance_rows += ([*key.values(), *values] for values in encode_glances(analysis, section))
    reference = inputs.reference
    agreement = compare_glances(analysis.glances, reference.spans, source.name) if reference else None
    return SourceResult(source.name, trials, glance_rows, agreement)


def write_study(
    output_directory: Path, title: str, results: Iterable[SourceResult], settings: StudySettings
) -> tuple[list[Row], list[Row]]:
    """Write the tables and the page, and return the rows of `tasks.csv` and `verdicts.csv`.

    The glances are written as `results` arrive. No table is replaced unless all sources succeed.
    """
    trials: list[TrialResult] = []
    agreement: Agreement | None = None
    with ExitStack() as stack:
        tables = {
            name: TableWriter(stack.enter_context(_open_atomic_sink(output_directory / name)), columns, "csv")
            for name, columns in TABLE_COLUMNS.items()
        }

        def write_rows(name: str, rows: Iterable[Row]) -> None:
            for row in rows:
                tables[name].write_row([row[column] for column in TABLE_COLUMNS[name]])

        for result in results:
            trials += result.trials
            for values in result.glance_rows:
                tables["glances.csv"].write_row(values)
            if result.agreement:
                write_rows("agreement.csv", [{"source": result.name} | result.agreement.compute_metrics()])
                agreement = agreement or Agreement()
                agreement.add(result.agreement)
        trials.sort(key=lambda result: result.trial.row_index)
        criteria_by_task: dict[str, list[Criteria | None]] = {}
        for trial, _, zone_rows, criteria in trials:
            criteria_by_task.setdefault(trial.task, []).append(criteria)
            write_rows("zones.csv", zone_rows)
        trial_rows = [result.row for result in trials]
        verdicts = [study_tables.encode_verdict(*item) for item in criteria_by_task.items()]
        write_rows("tasks.csv", trial_rows)
        write_rows("verdicts.csv", verdicts)
        for table in tables.values():
            table.write_pending_header()
        page_trials = [(result.row, result.zone_rows) for result in trials]
        study_tables.write_study_page(
            output_directory / PAGE_NAME, title, page_trials, verdicts, agreement, settings.min_speed_kmh
        )
    return trial_rows, verdicts


@contextmanager
def _open_atomic_sink(path: Path) -> Iterator[Sink]:
    """Unlike a gaze table, a partial study table is of no use, so none is kept."""
    with atomic_write(path) as temporary_path, temporary_path.open("wb") as file:
        yield partial(write_all, file)


def _classify_speeds(
    times: Sequence[float], speeds: SpeedLog, min_speed_kmh: float
) -> tuple[list[Span], list[Span]]:
    """Return the intervals between `times` with a speed below `min_speed_kmh`, and those with an unknown speed."""
    slow_spans, unknown_spans = [], []
    for start_s, end_s in pairwise(times):
        if (speed_kmh := speeds.get_speed(start_s)) is None:
            unknown_spans.append(Span(start_s, end_s))
        elif speed_kmh < min_speed_kmh:
            slow_spans.append(Span(start_s, end_s))
    return merge_adjacent(slow_spans), merge_adjacent(unknown_spans)
