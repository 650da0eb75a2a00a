"""Agreement between the glances and a coder's reference, weighted by time."""

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lipe.driver.zones import UNKNOWN, Zone
from lipe.report.spans import Span, intersect_spans, merge_adjacent

MAX_DISAGREEMENT_COUNT = 20


class Disagreement(NamedTuple):
    """An interval in which a glance and the reference have different zones."""

    duration_s: float
    start_s: float
    reference: str
    zone: str
    source: str


@dataclass
class Agreement:
    """The comparison for one recording or, after `add`, for several."""

    seconds: Counter[tuple[Zone, Zone]] = field(default_factory=Counter)
    """By the reference's zone and the glance's zone."""
    disagreements: list[Disagreement] = field(default_factory=list)
    """The longest, in decreasing order."""

    def add(self, other: Agreement) -> None:
        """Pool another recording's comparison with this one."""
        self.seconds.update(other.seconds)
        self.disagreements = heapq.nlargest(MAX_DISAGREEMENT_COUNT, self.disagreements + other.disagreements)

    def compute_metrics(self) -> dict[str, Any]:
        """Return the `agreement` object of `report.json`."""
        by_name: Counter[tuple[Any, Any]] = Counter()
        by_state: Counter[tuple[Any, Any]] = Counter()
        for (reference, zone), seconds in self.seconds.items():
            by_name[reference.name, zone.name] += seconds
            by_state[_get_road_state(reference), _get_road_state(zone)] += seconds
        names = list(dict.fromkeys(name for pair, _ in by_name.most_common() for name in pair))
        total_s = float(by_name.total())
        return {
            "compared_s": total_s,
            "share": sum(by_name[name, name] for name in names) / total_s if total_s else None,
            "kappa": compute_kappa(by_name),
            "off_road_kappa": compute_kappa(by_state),
            "confusion_s": {row: {column: float(by_name[row, column]) for column in names} for row in names},
            "disagreements": [
                {"start_s": start_s, "end_s": start_s + duration_s, "reference": reference, "zone": zone}
                | ({"source": source} if source else {})
                for duration_s, start_s, reference, zone, source in self.disagreements
            ],
        }


def compare_glances(glances: Sequence[Span], reference: Sequence[Span], source: str = "") -> Agreement:
    """Compare over the time that `reference` gives a zone other than `unknown`. `source` labels the results."""
    agreement, disagreements = Agreement(), []
    for row in merge_adjacent(row for row in reference if row.zone != UNKNOWN):
        for part in intersect_spans(glances, [row]):
            agreement.seconds[row.zone, part.zone] += part.duration_s  # type: ignore[assignment]
            if part.zone != row.zone:
                disagreements.append(
                    Disagreement(part.duration_s, part.start_s, row.zone.name, part.zone.name, source)
                )
    agreement.disagreements = heapq.nlargest(MAX_DISAGREEMENT_COUNT, disagreements)
    return agreement


def compute_kappa(confusion: Counter[tuple[Any, Any]]) -> float | None:
    """Return Cohen's kappa from weights by pair of labels. It is undefined (None) with fewer than two labels."""
    first: Counter[Any] = Counter()
    second: Counter[Any] = Counter()
    for (first_label, second_label), weight in confusion.items():
        first[first_label] += weight
        second[second_label] += weight
    if len(first.keys() | second.keys()) < 2:
        return None
    total = confusion.total()
    observed = sum(confusion[label, label] for label in first) / total
    expected = sum(first[label] * second[label] for label in first) / total**2
    return (observed - expected) / (1 - expected)


def _get_road_state(zone: Zone) -> str:
    return "off_road" if zone.off_road else zone.kind
