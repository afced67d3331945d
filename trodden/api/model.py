"""A model to learn into and ask, with no service."""

import threading
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from trodden.api.cost import PathCost, path_cost
from trodden.api.forecast import Forecast, Outlook
from trodden.api.learning import Learning, contents_of, open_sources
from trodden.api.notes import warn_caller
from trodden.api.options import (
    ColumnNames,
    PathLike,
    Seconds,
    as_path,
    bag_options_from,
    path_of,
    plain_number,
    settings_from,
    table_options_from,
)
from trodden.api.tables import HISTORY, last_stretch, open_tracks, whole_walk
from trodden.api.traffic import (
    CellRow,
    HourRow,
    checked_bounds,
    checked_when,
    traffic_table,
    week_table,
)
from trodden.drivers.ros_map import read_map
from trodden.drivers.site_map import give_map
from trodden.drivers.track_files.columns import TableOptions
from trodden.motion import model as motion
from trodden.motion.forecast.obstacles import FloorPlan
from trodden.motion.model import Method
from trodden.motion.patterns.matching import Match
from trodden.motion.patterns.stored import STATES, TRANSITIONS
from trodden.motion.records import SAMPLE_PERIOD
from trodden.motion.tables import Table, Tables, tables_of
from trodden.motion.traffic.hours import Day
from trodden.runtime.config import ModelConfig
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.queries import MAX_ROWS
from trodden.runtime.storage.models import load_model, save_model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_State: TypeAlias = tuple[Tables, FloorPlan | None, bool]  # what `pickle` and `copy` carry


class Model:
    """What has been learnt about one place. It is held in memory until `save` writes it.

    Tracks are a path, or a table with t, id, x and y: a DataFrame, a dict of columns, a structured
    array or a list of rows. A history is one person's rows of t, x, y, in any of those forms.
    """

    def __init__(self, *, time_zone: str | None = None, max_samples: int | None = None) -> None:
        max_samples = plain_number(max_samples)
        settings = {"time_zone": time_zone, "max_samples": max_samples}
        try:
            msgspec.convert(settings, ModelConfig)
        except msgspec.ValidationError as error:
            raise TroddenError(f"{error}; see [model] in docs/configuration.md") from None
        self._model = motion.SiteModel(time_zone=time_zone, max_samples=max_samples)
        self._is_new = True  # so its first input names its frame
        self._learning = threading.Lock()  # each `learn` starts from the last one's result

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model file, which a running service may be using."""
        loaded = cls()
        loaded._model, loaded._is_new = load_model(path_of(path)), False
        return loaded

    def save(self, path: PathLike) -> None:
        """Write the model whole. A different model at that path is first kept as a backup."""
        warn_caller(path, save_model(self._model, path_of(path)))

    @property
    def frame(self) -> str:
        return self._model.frame

    @property
    def time_zone(self) -> str:
        return self._model.time_zone

    def learn(
        self,
        *inputs: object,
        frame: str | None = None,
        config: PathLike | None = None,
        columns: ColumnNames | None = None,
        t_scale: float | None = None,
        xy_scale: float | None = None,
        **options: Any,
    ) -> None:
        """Add recordings or tracks, as `trodden learn` does. After an error nothing has changed.

        `config` gives the tracker's settings, and `options` are the command's for bags.
        """
        given = [one for some in inputs for one in _spread(some)]
        if not given:
            raise TroddenError("there is nothing to learn from; give a path or a table")
        tables = table_options_from(columns, t_scale, xy_scale, self._model.traffic.zone)
        sources = open_sources(given, bag_options_from(options), tables)
        with self._learning:
            learning = Learning(self._model.copy(), self._is_new, settings_from(config), frame)
            for outcome in list(learning.run(sources)):
                warn_caller(outcome.name, outcome.notes)
            learning.model.floor_plan = self._model.floor_plan
            self._model, self._is_new = learning.model, False

    def use_map(self, path: PathLike) -> None:
        """Keep forecasts to the walls of a ROS map, given by its YAML file. It is not saved."""
        ground, _ = read_map(path_of(path))
        warn_caller(path, ground.notes)
        with self._learning:
            give_map(self._model, path_of(path), ground)

    def predict(
        self,
        history: object,
        horizon: Seconds = 4.8,
        step: Seconds = 0.4,
        method: Method = "routes",
    ) -> Forecast:
        """Where one person will be, from one `step` after their last sighting to `horizon`."""
        outlook = Outlook(horizon, step, method)
        stretch, notes = last_stretch(history, self._plain_table)
        warn_caller(HISTORY, notes)
        return outlook.forecast(self._model, stretch)

    def predict_each(
        self,
        tracks: object,
        horizon: Seconds = 4.8,
        step: Seconds = 0.4,
        method: Method = "routes",
        *,
        columns: ColumnNames | None = None,
        t_scale: float | None = None,
        xy_scale: float | None = None,
    ) -> dict[Hashable, Forecast]:
        """A forecast for each id, as `trodden predict` makes them."""
        outlook = Outlook(horizon, step, method)
        tables = table_options_from(columns, t_scale, xy_scale, self._model.traffic.zone)
        people = open_tracks(tracks, tables)
        forecasts = {name: outlook.forecast(self._model, past) for name, past in people.histories()}
        warn_caller(people.name, people.notes)
        return forecasts

    def match(self, history: object) -> Match:
        """How usual a walk is: `score` runs from 0, unheard of, to 1."""
        return self._model.match(whole_walk(history, self._plain_table))

    def traffic(self, hour: int | None = None, day: Day | None = None) -> NDArray[CellRow]:
        """A row for each watched 1 m cell, as `trodden traffic` writes them."""
        return traffic_table(self._model.traffic, checked_when(day, hour))

    def week(self, bounds: ArrayLike | None = None) -> NDArray[HourRow]:
        """A row for each hour of the week, as `trodden traffic --week` writes them.

        `bounds` are the least x and y of a place, and its greatest; by default it is everywhere.
        """
        return week_table(self._model.traffic, checked_bounds(bounds))

    def cost(
        self,
        path: ArrayLike | None = None,
        *,
        times: ArrayLike | None = None,
        paths: ArrayLike | None = None,
        radius: float = 1.0,
        hour: int | Literal["all"] | None = None,
        day: Day | Literal["all"] | None = None,
    ) -> PathCost:
        """How many people a robot can expect to meet on a path of rows of t, x, y.

        Or on each of `paths`, as (path, time, x and y), which share their `times`.
        """
        given = {"path": _rows_by_name(path), "times": times, "paths": paths}
        return path_cost(self._model, given, radius, hour, day)

    def states(self) -> NDArray[np.void]:
        """The HMM's states, with the columns of the model file's table."""
        return self._table(STATES)

    def transitions(self) -> NDArray[np.void]:
        """Likewise. A transition's probability is its share of the `weight` out of its `source`."""
        return self._table(TRANSITIONS)

    def plot(
        self,
        history: object = None,
        horizon: Seconds = 12.0,
        *,
        samples: bool = False,
        traffic: bool = False,
        hour: int | None = None,
        day: Day | None = None,
    ) -> "Figure":
        """The picture of `trodden plot`, with one person's forecast if a history is given."""
        with _plot_extra():
            from trodden.plot import canvas, site, walls
        axes, model = canvas.new_axes(), self._model
        walls.draw_walls(axes, model.traffic.walls())
        site.draw_site(axes, model, samples, traffic, checked_when(day, hour))
        if history is not None:
            times = Outlook(horizon, min(SAMPLE_PERIOD, plain_number(horizon))).times
            stretch, notes = last_stretch(history, self._plain_table)
            warn_caller(HISTORY, notes)
            site.draw_person(axes, model, stretch[-MAX_ROWS:], times)
        return canvas.finish(axes)

    def plot_week(self, bounds: ArrayLike | None = None) -> "Figure":
        """The picture of `trodden plot --week`."""
        with _plot_extra():
            from trodden.plot.week import week_picture
        return week_picture(self._model.traffic, checked_bounds(bounds))

    def __repr__(self) -> str:
        return f"<trodden.Model of {contents_of(self._model)}>"

    def __getstate__(self) -> _State:
        return self._model.tables(), self._model.floor_plan, self._is_new

    def __setstate__(self, state: _State) -> None:
        tables, floor_plan, self._is_new = state
        self._model, self._learning = motion.SiteModel(tables), threading.Lock()
        self._model.floor_plan = floor_plan

    def _table(self, table: Table) -> NDArray[np.void]:
        columns = tables_of(s for s in self._model.hmm.sheets() if s.table is table)[table.name]
        return np.asarray(np.rec.fromarrays(list(columns.values()), list(table.kinds.items())))

    @property
    def _plain_table(self) -> TableOptions:
        return TableOptions(zone=self._model.traffic.zone)


@contextmanager
def _plot_extra() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise TroddenError(f"{error}; install Trodden with the extra `plot`") from None


def _rows_by_name(path: Any) -> Any:
    """A table's t, x and y, in whatever order it has them. Plain rows are left as they are."""
    names = getattr(getattr(path, "dtype", None), "names", None) or getattr(path, "columns", ())
    names = list(path if isinstance(path, Mapping) else getattr(path, "column_names", names))
    if names == list(range(len(names))):  # pandas numbers unnamed columns
        return path
    if {"t", "x", "y"} <= set(names):
        columns = [np.asarray(path[name]) for name in ("t", "x", "y")]
        if all(each.dtype.kind in "iuf" and each.shape == columns[0].shape for each in columns):
            return np.column_stack(columns)
    raise TroddenError("a path to cost needs the columns t, x and y, with a number in every row")


def _spread(given: object) -> list[object]:
    """A list of paths or of tables is several inputs, whereas a list of rows is one."""
    if isinstance(given, Iterator):  # such as Path.glob's
        given = list(given)
    if isinstance(given, list | tuple) and given and all(map(_is_input, given)):
        return list(given)
    return [given]


def _is_input(given: object) -> bool:
    if isinstance(given, np.ndarray):
        return given.ndim > 1 or given.dtype.names is not None
    if isinstance(given, Mapping):
        return all(np.ndim(column) for column in given.values())
    return as_path(given) is not None or hasattr(given, "columns")
