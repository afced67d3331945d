"""Other programs' detections of people, as scans that have people and no ranges."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from trodden.drivers.tf.placing import Levelled
from trodden.runtime.protocol.messages import Scan
from trodden.runtime.protocol.sensors import Detections, RosDetection

# A detector has chosen what it reports, so even a low score counts for the person.
USUAL_LOG_ODDS, EVEN_SCORE = 3.0, 0.25
FURTHEST = 1e6  # m
# Numbered classes start with people, at 0 or at 1.
PERSON_WORDS, PERSON_NUMBERS = ("person", "people", "pedestrian", "human"), ("", "0", "1")


def packed_people(x: ArrayLike, y: ArrayLike, sigma: ArrayLike, score: ArrayLike) -> bytes:
    """For `Scan.people`. NaN is for a sigma or a score that is not known."""
    chance = np.clip(score, 0.001, 0.999)
    log_odds = np.log(chance / (1 - chance) * (1 - EVEN_SCORE) / EVEN_SCORE)
    log_odds = np.nan_to_num(np.minimum(log_odds, USUAL_LOG_ODDS + 1), nan=USUAL_LOG_ODDS)
    return np.column_stack([x, y, np.nan_to_num(sigma), log_odds]).astype("<f4").tobytes()


def scan_of(sent: Detections, t: float, name: str, upside_down: bool) -> Scan:
    rows = np.array([(p.x, p.y, p.sigma, p.score) for p in sent.people], float).reshape(-1, 4)
    rows[:, 1] *= -1 if upside_down else 1
    people, field, reach = packed_people(*rows.T), sent.field or 0.0, sent.reach or 0.0
    return Scan(t, 0.0, 0.0, b"", name, people=people, field=field, reach=reach)


def is_person(label: str) -> bool:
    return label in PERSON_NUMBERS or any(word in label.lower() for word in PERSON_WORDS)


def scan_of_ros(
    t: float, name: str, frame: str, detections: Iterable[RosDetection]
) -> tuple[Scan, Levelled]:
    """A camera's optical frame has z ahead and y down, and by ROS's custom says so in its name."""
    rows = np.array([row[:4] for row in detections if is_person(row[4])], float).reshape(-1, 4)
    x, y, z, score = rows[abs(rows[:, :3]).sum(axis=1) < FURTHEST].T
    levelled = Levelled(heights=z)
    if "optical" in frame:
        x, y, levelled = z, -x, Levelled(forward=(0, 0, 1), up=(0, -1, 0), heights=-y)
    score = np.where((score > 0) & (score <= 1), score, math.nan)
    people = packed_people(x, y, np.zeros(len(x)), score)
    return Scan(t, 0.0, 0.0, b"", name, stamped_at_start=True, people=people), levelled
