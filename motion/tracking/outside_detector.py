"""What is kept for another program's detector of people."""

import math
from typing import NamedTuple

import numpy as np

from trodden.motion.records import Floats, Points
from trodden.motion.scans.field_of_view import FieldOfView
from trodden.motion.se2 import SE2
from trodden.motion.tracking.witness import MISSED_BY_DETECTOR, Witness

RAYS = 180
MARGIN = 0.5  # m beyond where people have been detected, that counts as watched
BEARINGS = (np.arange(RAYS) + 0.5) * math.tau / RAYS - math.pi


class DetectorOutput(NamedTuple):
    """One message, in the detector's frame."""

    t: float
    people: Floats  # rows of x, y, sigma and log-odds
    mount: SE2
    field: float  # rad about straight ahead; 0 if it is not stated
    reach: float  # m; likewise


class OutsideDetector:
    def __init__(self, number: int) -> None:
        self.witness = Witness(number, MISSED_BY_DETECTOR)
        self.view: FieldOfView | None = None  # the latest, in the tracker's frame
        self._reached = np.zeros(RAYS)  # m out to which people have been detected

    def watch(self, output: DetectorOutput, t: float, pose: SE2) -> FieldOfView:
        """What is not stated of its field and reach is taken from where it has found people."""
        clear: Floats = self._reached
        if output.field:
            in_field = abs(BEARINGS) < output.field / 2
            clear = in_field * (output.reach or clear.max())
        elif output.reach:
            clear = np.where(clear > 0, output.reach, 0.0)
        self.view = FieldOfView(
            t, pose.position, pose.heading + BEARINGS[0], math.tau / RAYS, clear
        )
        return self.view

    def note_people(self, places: Points) -> None:
        """In its own frame. They are confirmed, as one false detection must not widen the field."""
        for place in places.tolist():
            middle = (math.atan2(place.imag, place.real) / math.tau + 0.5) * RAYS
            half = math.atan2(MARGIN / 2, abs(place)) / math.tau * RAYS
            rays = np.arange(math.floor(middle - half), math.ceil(middle + half)) % RAYS
            self._reached[rays] = np.maximum(self._reached[rays], abs(place) + MARGIN)
