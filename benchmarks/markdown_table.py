"""Print results in the form that the documentation holds them."""

from collections.abc import Iterable, Mapping, Sequence


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table and an empty line. Floats get two decimals."""
    lines = [_format_row(header), "|---" * len(header) + "|", *map(_format_row, rows)]
    print(*lines, "", sep="\n", flush=True)


def print_columns(title: str, columns: Mapping[str, Mapping[str, object]]) -> None:
    """Print `columns`, each of which maps row labels to cells, under the header `title`."""
    labels = dict.fromkeys(label for column in columns.values() for label in column)
    rows = ([label, *(column.get(label, "") for column in columns.values())] for label in labels)
    print_table([title, *columns], rows)


def _format_row(cells: Sequence[object]) -> str:
    return "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |"
