"""Everything that Trodden has learnt about one place."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal, NamedTuple, TypeAlias
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from trodden.motion.forecast.clearance import ClearanceMap
from trodden.motion.forecast.forecaster import Forecaster, Prediction
from trodden.motion.forecast.mixture import Mixture
from trodden.motion.forecast.obstacles import FloorPlan, Obstacles
from trodden.motion.forgotten import EVERYWHERE, Forgotten
from trodden.motion.lock import FairLock
from trodden.motion.map.fingerprint import Move
from trodden.motion.map.floor_map import FloorMap
from trodden.motion.origins import Origins
from trodden.motion.patterns.matching import Match
from trodden.motion.patterns.model import Hmm
from trodden.motion.patterns.samples import SampleSet
from trodden.motion.records import (
    CLUSTER,
    DEFAULT_MAX_SAMPLES,
    Cluster,
    Floats,
    Ints,
    Points,
)
from trodden.motion.tables import Columns, Sheet, Table, Tables, tables_of
from trodden.motion.tiles import Bounds
from trodden.motion.traffic.history import HISTORY_TABLES, History
from trodden.motion.traffic.traffic import Traffic

Method: TypeAlias = Literal["routes", "transitions"]

SETTINGS = Table("model", {"frame": str}, {"time_zone": str, "max_samples": int, "clock": float})


class Merging(NamedTuple):
    is_new: bool
    samples: int  # that were new
    steps: Iterator[None]  # in which they are learnt; others may use the model in between


class SiteModel:
    """The HMM with its samples, the calibration and the traffic, fed with the same clusters.

    A setting that is not given keeps its stored value. Whoever changes a model while another
    thread asks must hold its `lock`, which the methods that answer take by themselves.
    """

    def __init__(
        self,
        tables: Tables | None = None,
        max_samples: int | None = None,
        time_zone: str | None = None,
        frame: str | None = None,
    ) -> None:
        self.lock = FairLock()
        self.floor_plan: FloorPlan | None = None  # the user's map, which is never stored
        self.batches_learnt = 0  # that held people; it tells saving that there is news of them
        self.replace(tables or {}, max_samples)
        self.frame: str = frame or self.frame
        if time_zone:
            self.change_zone(time_zone)

    def replace(
        self, tables: Tables, max_samples: int | None = None, history: History | None = None
    ) -> None:
        """Become the model in `tables`, under a new origin. Raises ValueError if there is none."""
        stored = SETTINGS.read(tables)
        fresh = [("map", "UTC", DEFAULT_MAX_SAMPLES, 0.0)]
        rows = zip(*(stored[name].tolist() for name in SETTINGS.kinds), strict=True)
        ((self.frame, zone, limit, clock),) = rows if tables else fresh
        self._clock: float = clock  # s for which it has been learning; ΔT is measured on it
        self.max_samples: int = max_samples or limit
        self.origins, self._forgotten = Origins(tables), Forgotten(tables)
        self.floor_map = FloorMap.read(tables)
        self.hmm = Hmm(tables, self.max_samples, self.origins.current)
        self.forecaster = Forecaster(tables, self.hmm)
        self.traffic = Traffic(tables, ZoneInfo(zone), self.lock, history)
        self._obstacles = Obstacles(self.traffic.wall_grid, self.hmm)
        if self._used_origins() - (self.origins.by_number.keys() - {self.origins.current}):
            raise ValueError("something that was learnt has no origin")
        self.traffic.origin = self.origins.current
        self._timebase: int | None = None
        self._clock_offset = 0.0
        self._open_ids: set[int] = set()

    @property
    def time_zone(self) -> str:
        return self.traffic.zone.key

    @property
    def is_empty(self) -> bool:
        return not self._used_origins()

    def sheets(self, share: bool = False) -> list[Sheet]:
        """A `share` is for the fleet: it leaves out what came from there, and the states.

        It leaves the robot, so it names no input, and tells no walk's time finer than the hour.
        """
        settings = SETTINGS.sheet(
            frame=self.frame,
            time_zone=self.time_zone,
            max_samples=self.max_samples,
            clock=0.0 if share else self._clock,
        )
        origins = self.origins.sheet(self._used_origins())
        if not share:
            own = self.hmm.sheets() + self.forecaster.calibration.sheets() + self.traffic.sheets()
            digests = self.origins.digest_sheets(self._used_origins())
            return [
                settings,
                origins,
                *digests,
                self._forgotten.sheet(),
                *own,
                *self.floor_map.sheets,
            ]
        among = [number for number, origin in self.origins.by_number.items() if not origin.received]
        origins.columns["name"] = np.full(len(origins.present), "", object)
        own = [_from_origins(sheet, among) for sheet in self.hmm.sheets(share=True)]
        own += self.forecaster.calibration.sheets() + self.floor_map.sheets
        return [settings, origins, *own, *self.traffic.sheets(set(among))]

    def tables(self) -> dict[str, Columns]:
        return tables_of(self.sheets())

    def checkpoint(self) -> Callable[[], None]:
        """A function that, once, makes this the model that a file saved now would load as.

        The traffic's history is carried over as it is, since it grows with every origin.
        """
        tables = tables_of(sheet for sheet in self.sheets() if sheet.table not in HISTORY_TABLES)
        return partial(self.replace, tables, history=self.traffic.history())

    def copy(self) -> "SiteModel":
        return SiteModel(self.tables())

    def succeeds(self, other: "SiteModel") -> bool:
        """Whether this is the other, or has been made from it only by learning and merging."""
        ours, theirs = self._versions(), other._versions()
        return (
            (self.frame, self._forgotten.regions) == (other.frame, other._forgotten.regions)
            and self.max_samples >= other.max_samples
            and all(ours.get(key, 0) >= version for key, version in theirs.items())
        ) or other.is_empty

    def own_versions(self) -> dict[tuple[str, str], float]:
        """Changes whenever this robot has more to share."""
        own = {origin.uid for origin in self.origins.by_number.values() if not origin.received}
        return {key: version for key, version in self._versions().items() if key[1] in own}

    def check(self) -> None:
        self.hmm.check()

    def learn(self, timebase: int, clusters: NDArray[Cluster], ended: Ints) -> None:
        self.batches_learnt += bool(len(clusters) or len(ended))
        if len(clusters):
            self._keep_time(timebase, clusters["t"])
        self._open_ids.update(np.unique(clusters["id"]).tolist())
        self._open_ids.difference_update(ended.tolist())
        self.forecaster.learn(clusters, ended, self._clock_offset)
        self.traffic.learn(clusters, ended)

    def end_tracks(self) -> None:
        """Make sure that nothing learnt later is joined to anything learnt so far."""
        if self._open_ids:
            self.learn(0, np.zeros(0, CLUSTER), np.array(sorted(self._open_ids), np.int64))

    def begin_origin(self) -> None:
        """End the current origin, at a cost that does not grow with the model as reloading does."""
        self.end_tracks()
        self.origins.begin()
        self.hmm.begin_origin(self.origins.current)
        self.traffic.begin_origin(self.origins.current)
        self._timebase = None

    def forecast(self, history: Floats, times: Floats, method: Method = "routes") -> Prediction:
        """Where the person with these rows of t, x, y will be, `times` after the last row."""
        anew = method == "transitions"
        with self.lock:
            return self.forecaster.forecast(_plain(history), _plain(times), anew, self._walls)

    def mixture(self, history: Floats, times: Floats) -> Mixture:
        """That of the `forecast`, for much less than the whole of it costs."""
        with self.lock:
            return self.forecaster.mixture(_plain(history), _plain(times), self._walls)

    def match(self, history: Floats) -> Match:
        with self.lock:
            return self.hmm.match(_plain(history))

    def keep_map(self, ground: FloorMap) -> None:
        """A floor's first is saved as promptly as people are, since it is known again by it."""
        self.batches_learnt += not self.floor_map
        self.floor_map = ground

    def change_zone(self, name: str) -> None:
        """Renumber the hours, or raise ZoneChangeError."""
        self._end_origin()
        self.traffic.change_zone(ZoneInfo(name))

    def move(self, x: float, y: float, turn: float) -> None:
        self._end_origin()
        for part in (self.hmm, self.traffic, self._forgotten):
            part.move(x, y, turn)
        self.floor_map = self.floor_map.moved(Move(complex(x, y), turn))

    def forget(self, bounds: Bounds | None, now: float = 0.0, before: float | None = None) -> None:
        """Forget all that was seen in a region, or everywhere; or only the walks `before` a time.

        Later merges leave it out too. `before` keeps the traffic's counts and the walls.
        """
        self._end_origin()
        bounds, latest = (
            bounds or EVERYWHERE,
            max(now, self.hmm.samples.latest, self.traffic.latest),
        )
        until = math.nextafter(latest, math.inf)
        self.hmm.forget(bounds, self._clock, before)
        if before is None:
            self._forgotten.add(bounds, until)
            self.traffic.forget(bounds)
        else:
            self._forgotten.add(bounds, min(before, until), walks_only=True)
            self.traffic.forget_before(before)

    def merge(self, other: "SiteModel", received: bool = False) -> Merging:
        """Add what another model of this place has learnt, and this one has not.

        Raises ZoneChangeError, and changes nothing, if their hours do not match.
        """
        other.traffic.hours_behind(self.traffic.zone)
        other._end_origin()
        origins = self.origins.merge(other.origins, other._used_origins(), received)
        ours, theirs = self.hmm.samples, other.hmm.samples
        versions = {origins[origin]: serial for origin, serial in theirs.versions.items()}
        samples = ours.news_in(theirs, origins)
        samples = samples[samples["time"] >= self._forgotten.walks_until(samples["position"])]
        turns = self.hmm.learn_samples(samples, self._clock, bury=received)
        news = [
            any(serial > ours.versions.get(origin, 0) for origin, serial in versions.items()),
            self.traffic.merge(other.traffic, origins, self._forgotten),
            self.forecaster.calibration.merge(other.forecaster.calibration),
        ]
        return Merging(any(news), len(samples), self._learn_in_turns(turns, ours, versions))

    def _walls(self, origin: complex, points: Points) -> ClearanceMap | None:
        return self._obstacles.around(self.floor_plan, origin, points)

    def _learn_in_turns(
        self, turns: Iterator[bool], samples: SampleSet, versions: dict[int, int]
    ) -> Iterator[None]:
        while True:
            with self.lock:
                if not next(turns, 0):
                    break
            yield
        for origin, serial in versions.items():  # later ones may have been thinned or forgotten
            samples.note(origin, serial)

    def _used_origins(self) -> set[int]:
        return self.hmm.samples.versions.keys() | self.traffic.versions.keys()

    def _versions(self) -> dict[tuple[str, str], float]:
        """How much of each origin each part has had."""
        parts = {"routes": self.hmm.samples.versions, "traffic": self.traffic.versions}
        return {
            (part, self.origins.by_number[origin].uid): version
            for part, versions in parts.items()
            for origin, version in versions.items()
        }

    def _end_origin(self) -> None:
        if self.origins.current in self._used_origins():
            self.end_tracks()
            reload = self.checkpoint()
            reload()

    def _keep_time(self, timebase: int, times: Floats) -> None:
        """Run the model's clock on from where it stopped, whatever the system's clock has done."""
        if timebase != self._timebase:
            self.end_tracks()
            self._timebase, self._clock_offset = timebase, self._clock - float(times.min())
        self._clock = max(self._clock, float(times.max()) + self._clock_offset)


def _plain(values: Floats) -> Floats:
    """A kernel would be compiled again for an array that is strided or read-only."""
    return np.array(values, float, order="C")


def _from_origins(sheet: Sheet, origins: list[int]) -> Sheet:
    if "origin" not in sheet.columns:
        return sheet
    return sheet._replace(present=sheet.present & np.isin(sheet.columns["origin"], origins))
