"""Score alerts on rendered drives, from pixels, with drivers who are in no training set.

    python benchmarks/drives.py CACHE_DIRECTORY [--drivers 10] [--mounts column dash pillar] [--model NAME]

Each video is rendered into CACHE_DIRECTORY once, so a second run only tracks and scores. Requires the train extra.
"""

import itertools
import math
import statistics
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from arguments import create_parser
from cabin_data import read_clip
from markdown_table import print_columns

from lipe import Event, Monitor, Tracker
from lipe.driver.zones import LEFT_HAND_DRIVE, ZoneMap
from lipe.geometry import Array
from lipe.synthetic.script import Closure, Fixation, Script
from lipe.synthetic.sequence import Sequence
from lipe.synthetic.sequence_writer import write_video
from lipe.tables.csv_reader import read_table

FPS, SIZE = 10, (256, 256)
LIGHTS = ("day", "infrared", "day", "sun", "infrared")
# Pitch and yaw in degrees
ROUTINE_TARGETS = ((13, 32), (-9, -43), (-19, 0), (-7, 58), (13, 32))  # Mirrors and instruments
HEAD_TARGETS = ((-42, 5), (-25, 34), (-3, 62), (-3, -62))  # Lap, center stack, passenger, side window
EYE_TARGETS = ((-32, 3), (-21, 27), (-22, -22), (-3, 31))  # Phones and screens, with a stationary head
DISTRACTION_S = 4.3
DEADLINES_S = {"long_distraction": 4.0, "microsleep": 2.0}
MAX_LEARNING_S = 20  # From this time on, a frame is scored even if the monitor has no road.


class Episode(NamedTuple):
    """A scripted behavior that must raise an alert."""

    label: str
    alert: str
    start_s: float
    end_s: float
    movement: str | None = None


class Drive:
    """About 30 s of attentive driving, then two distractions and two microsleeps in random order."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self.duration_s = rng, 0.0
        self.events: list[Fixation | Closure] = []
        self.episodes: list[Episode] = []
        self._neutral_head_deg = rng.normal(0, 3, 2)
        for target_deg in rng.permutation(ROUTINE_TARGETS):
            self._add_road_fixations(rng.uniform(4, 6))
            self._add_fixation(target_deg + rng.normal(0, 1.5, 2), rng.uniform(0.6, 1.2))
        self._add_road_fixations(4)
        self.attentive_s = self.duration_s
        for kind in rng.permutation(["head", "eyes", "closure", "closure"]):
            self.episodes.append(self._add_closure() if kind == "closure" else self._add_distraction(kind))
            self._add_road_fixations(rng.uniform(4, 5))

    def _add_closure(self) -> Episode:
        start_s, closed_s = self.duration_s, self._rng.uniform(1.3, 1.9)
        self.events.append(Closure(start_s, closed_s))
        self.duration_s += closed_s + 0.3
        return Episode("Microsleeps", "microsleep", start_s, self.duration_s)

    def _add_distraction(self, movement: str) -> Episode:
        start_s, rng = self.duration_s, self._rng
        target_deg = rng.choice(HEAD_TARGETS if movement == "head" else EYE_TARGETS) + rng.normal(0, 1.5, 2)
        self._add_fixation(target_deg, DISTRACTION_S, None if movement == "head" else self._neutral_head_deg)
        self.events.append(Closure(start_s + rng.uniform(1, 3.5)))
        return Episode(f"Distractions, {movement}", "long_distraction", start_s, self.duration_s, movement)

    def _add_fixation(self, gaze_deg: Array, duration_s: float, head_deg: Array | None = None) -> None:
        head_angles = () if head_deg is None else np.radians(head_deg)
        self.events.append(Fixation(self.duration_s, *np.radians(gaze_deg), *head_angles))
        self.duration_s += duration_s

    def _add_road_fixations(self, duration_s: float) -> None:
        rng = self._rng
        self.events.append(
            Closure(self.duration_s + rng.uniform(0.5, duration_s - 1), rng.uniform(0.04, 0.15))
        )
        for _ in range(4):
            gaze_deg, head_deg = rng.normal(0, (1.5, 4)), self._neutral_head_deg + rng.normal(0, 1, 2)
            self._add_fixation(gaze_deg, duration_s / 4, head_deg)


class DriveScore(NamedTuple):
    drive: Drive
    alerts: dict[Episode, Event]
    """The alert of each episode that raised one, on time or late."""
    false_alerts: list[Event]
    learning_s: float
    is_status_correct: Array
    """For each scored frame, whether `Status.on_road` is correct."""
    is_glance_correct: Array
    """The same for the glance that contains the frame."""


def match_alerts(drive: Drive, events: list[Event], name: str) -> tuple[dict[Episode, Event], list[Event]]:
    """Return each episode's first alert, and the unmatched alerts. Print the failures of the drive `name`."""
    alerts, unmatched = {}, list(events)
    for episode in drive.episodes:
        for event in unmatched:
            if event.name == episode.alert and episode.start_s <= event.time_s <= episode.end_s + 0.3:
                alerts[episode] = event
                unmatched.remove(event)
                break
        if episode not in alerts or not is_on_time(episode, alerts[episode]):
            outcome = "late" if episode in alerts else "missed"
            print(f"{name}: {episode.alert} from {episode.start_s:.1f} s was {outcome}", file=sys.stderr)
    for event in unmatched:
        print(f"{name}: false {event.name} at {event.time_s:.1f} s", file=sys.stderr)
    return alerts, unmatched


def is_on_time(episode: Episode, event: Event) -> bool:
    return event.time_s - episode.start_s <= DEADLINES_S[episode.alert]


def score_drive(drive: Drive, video: Path, tracker: Tracker) -> DriveScore:
    monitor, events, statuses, glances = Monitor(), [], [], []
    for frame, time_s in read_clip(video):
        events += monitor.update(time_s, tracker.update(frame, time_s))
        statuses.append(monitor.status)
        if glance := monitor.record.completed_glance:
            glances.append(glance)
    glances.append(monitor.summarize().current_glance)

    labels = read_table(video.with_suffix(".csv"), ["time_s", "vehicle_pitch", "vehicle_yaw"])
    times_s, angles_deg = labels["time_s"], np.degrees([labels["vehicle_pitch"], labels["vehicle_yaw"]]).T
    zone_map = ZoneMap(LEFT_HAND_DRIVE)
    on_road = np.array([zone_map.find_zone(*angles).kind == "road" for angles in angles_deg])
    learning_s = next(
        (t for t, status in zip(times_s, statuses, strict=True) if not status.learning), math.inf
    )
    is_scored = times_s >= min(learning_s, MAX_LEARNING_S)
    for episode in drive.episodes:
        if episode.alert == "microsleep":
            is_scored &= (times_s < episode.start_s) | (times_s > episode.end_s)
    glance_indices = np.searchsorted([glance.start_s for glance in glances], times_s + 1e-3) - 1
    return DriveScore(
        drive,
        *match_alerts(drive, events, video.name),
        learning_s,
        ([status.on_road for status in statuses] == on_road)[is_scored],
        ([glances[index].zone.kind == "road" for index in glance_indices] == on_road)[is_scored],
    )


def summarize_scores(scores: list[DriveScore]) -> dict[str, str]:
    labels = [episode.label for score in scores for episode in score.drive.episodes]
    alerts = [pair for score in scores for pair in score.alerts.items()]
    rows = {}
    for label in sorted(set(labels)):
        delays_s = [
            event.time_s - episode.start_s
            for episode, event in alerts
            if episode.label == label and is_on_time(episode, event)
        ]
        median = f", {statistics.median(delays_s):.1f} s" if delays_s else ""
        rows[f"{label}: in time, median delay"] = f"{len(delays_s)}/{labels.count(label)}{median}"
    movements = [episode.movement == event.movement for episode, event in alerts if episode.movement]
    attentive_count = sum(event.time_s < s.drive.attentive_s for s in scores for event in s.false_alerts)
    attentive_minutes = sum(score.drive.attentive_s for score in scores) / 60
    glance_accuracy = np.concatenate([score.is_glance_correct for score in scores]).mean()
    status_accuracy = np.concatenate([score.is_status_correct for score in scores]).mean()
    return rows | {
        "Correct `movement`": f"{sum(movements)}/{len(movements)}",
        "On or off the road, glances": f"{glance_accuracy:.1%}",
        "On or off the road, live status": f"{status_accuracy:.1%}",
        "Alerts in attentive driving": f"{attentive_count} in {attentive_minutes:.0f} min",
        "False alerts in all": str(sum(len(score.false_alerts) for score in scores)),
        "Road found, slowest": f"{max(score.learning_s for score in scores):.1f} s",
    }


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("cache_directory", type=Path, help="where the rendered drives are stored")
    parser.add_argument("--drivers", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=101, help="use other seeds for tuning")
    parser.add_argument("--mounts", nargs="+", default=["column", "dash", "pillar"])
    parser.add_argument("--model", default="default")
    parser.add_argument("--full-mesh", action="store_true")
    parser.add_argument("--render-only", action="store_true")
    parser.add_argument("--frames", type=int, help="render only N frames; later episodes count as missed")
    args = parser.parse_args()
    args.cache_directory.mkdir(parents=True, exist_ok=True)
    scores = {mount: [] for mount in args.mounts}
    for seed, mount in itertools.product(range(args.first_seed, args.first_seed + args.drivers), args.mounts):
        drive = Drive(np.random.default_rng([seed, *mount.encode()]))
        eyewear, light = "none" if seed % 3 else "glasses", LIGHTS[seed % len(LIGHTS)]
        sequence = Sequence(Script(drive.duration_s, drive.events), seed, mount, eyewear, light, FPS, SIZE)
        video = args.cache_directory / f"{seed}-{mount}{f'-{args.frames}' if args.frames else ''}.mp4"
        if not video.exists():
            print(f"rendering {video}", file=sys.stderr)
            write_video(itertools.islice(sequence, args.frames), video)
        if not args.render_only:
            with Tracker(sequence.camera, model=args.model, full_mesh=args.full_mesh) as tracker:
                scores[mount].append(score_drive(drive, video, tracker))
    if not args.render_only:
        scores["all"] = list(itertools.chain(*scores.values()))
        print_columns("", {name: summarize_scores(group) for name, group in scores.items()})


if __name__ == "__main__":
    main()
