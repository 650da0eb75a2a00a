"""Scores as Markdown tables and as `scores.csv`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from lipe.tables.writer import open_table
from lipe.training.metrics import Score


@dataclass(frozen=True)
class ScoreRow:
    """The score of the images of a data set whose attribute `criterion` has the value `label`."""

    dataset_name: str
    criterion: str
    """"all" for the whole data set."""
    label: str
    score: Score

    def to_dict(self) -> dict[str, str | float]:
        """Return the values under the column names of `scores.csv`."""
        score = self.score
        return {
            "set": self.dataset_name,
            "by": self.criterion,
            "group": self.label,
            "people": score.subject_count,
            "images": score.image_count,
            "found": score.face_fraction,
            "answered": score.gaze_fraction,
            "error_deg": score.error_deg,
            "error_low_deg": score.error_low_deg,
            "error_high_deg": score.error_high_deg,
            "without_offsets_deg": score.debiased_error_deg,
            "pitch_bias_deg": score.pitch_bias_deg,
            "yaw_bias_deg": score.yaw_bias_deg,
            "pitch_gain": score.pitch_gain,
            "yaw_gain": score.yaw_gain,
        }


def write_scores(path: Path, rows: Sequence[ScoreRow]) -> None:
    """Write `rows`, at least one, to the CSV file `path`."""
    formats = {"set": "s", "by": "s", "group": "s", "people": "d", "images": "d"}
    with open_table(path, {name: formats.get(name, ".3f") for name in rows[0].to_dict()}) as table:
        for row in rows:
            table.write_row(list(row.to_dict().values()))


def format_scores(rows: Iterable[tuple[str, Score]]) -> str:
    """Return a Markdown table with a line for each label and score in `rows`. Angles are in degrees."""
    header = [
        "People",
        "Images",
        "Found",
        "Answered",
        "Error (95%)",
        "Debiased error",
        "Bias: pitch, yaw",
        "Gain",
    ]
    return format_markdown_table(["", *header], ([label, *_format_cells(score)] for label, score in rows))


def format_markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return `header` and `rows` as a Markdown table with aligned columns."""
    table = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths, strict=True))} |" for row in table)


def _format_cells(score: Score) -> list[str]:
    interval = f" ({score.error_low_deg:.1f}-{score.error_high_deg:.1f})".replace(" (nan-nan)", "")
    cells = [
        str(score.subject_count),
        str(score.image_count),
        f"{score.face_fraction:.1%}",
        f"{score.gaze_fraction:.1%}",
        f"{score.error_deg:.2f}{interval}",
        f"{score.debiased_error_deg:.2f}",
        f"{score.pitch_bias_deg:+.1f}, {score.yaw_bias_deg:+.1f}",
        f"{score.pitch_gain:.2f}, {score.yaw_gain:.2f}",
    ]
    return [cell.replace("+nan", "-").replace("nan", "-") for cell in cells]
