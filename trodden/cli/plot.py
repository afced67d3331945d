"""Draw a model: states as ellipses, and transitions as arrows as wide as they are likely.

The walls that the scanner saw lie underneath, or else the map that you give.
"""

import argparse
from itertools import islice
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from trodden.cli.output import check_output
from trodden.cli.progress import tell, warn
from trodden.cli.region import add_region, region_bounds
from trodden.cli.table_options import add_table_options, table_options
from trodden.cli.traffic_options import add_when, chosen_when, refuse_beside_week
from trodden.drivers.ros_map import read_map
from trodden.drivers.site_map import give_map
from trodden.drivers.track_files.track_file import TrackFile
from trodden.motion.model import SiteModel
from trodden.motion.records import SAMPLE_PERIOD
from trodden.plot.canvas import new_axes, save
from trodden.plot.ros_map import draw_map
from trodden.plot.site import draw_person, draw_site
from trodden.plot.walls import draw_walls
from trodden.plot.week import week_picture
from trodden.runtime.errors import TroddenError
from trodden.runtime.protocol.queries import MAX_ROWS, forecast_times
from trodden.runtime.storage.models import load_model

MOST_FORECASTS = 5  # drawn when no id is named


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, required=True, metavar="FILE", help="what to draw")
    parser.add_argument("--out", type=Path, required=True, metavar="PNG", help="where to write it")
    parser.add_argument("--samples", action="store_true", help="draw the sample set too")
    parser.add_argument(
        "--traffic", action="store_true", help="draw traffic and flow in place of the states"
    )
    add_when(parser)
    parser.add_argument(
        "--week", action="store_true", help="draw only the people per hour of --region, by day"
    )
    parser.add_argument(
        "--forecast", type=Path, metavar="TRACKS", help="forecast the people in a CSV of t,id,x,y"
    )
    parser.add_argument(
        "--id", nargs="+", help=f"which of them (default: the first {MOST_FORECASTS})"
    )
    parser.add_argument(
        "--horizon", type=float, default=12.0, metavar="S", help="how far ahead (default: 12)"
    )
    parser.add_argument(
        "--map",
        type=Path,
        metavar="YAML",
        help="a ROS map to draw on, and for forecasts to keep to",
    )
    add_region(parser, "the part to show")
    add_table_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.week:
        return _draw_week(arguments)
    if arguments.id and not arguments.forecast:
        raise TroddenError("--id names people in a track file; give that file with --forecast")
    model, axes = load_model(arguments.model), new_axes()
    inputs = [arguments.model, arguments.forecast, arguments.map]
    if arguments.map:
        ground, image = read_map(arguments.map)
        inputs.append(image)
        warn(arguments.map, ground.notes)
        give_map(model, arguments.map, ground)
        draw_map(axes, ground)
    else:
        draw_walls(axes, model.traffic.walls())
    draw_site(axes, model, arguments.samples, arguments.traffic, chosen_when(arguments))
    if arguments.forecast:
        tracks = TrackFile(arguments.forecast, table_options(arguments, model.traffic.zone))
        _draw_forecasts(axes, model, tracks, arguments.id, arguments.horizon)
    if arguments.region:
        axes.dataLim = Bbox.from_extents(*region_bounds(arguments.region))
    check_output(arguments.out, inputs)
    save(axes, arguments.out)
    tell(f"wrote {arguments.out}")
    return 0


def _draw_week(arguments: argparse.Namespace) -> int:
    refuse_beside_week(arguments, "samples", "forecast", "id", "map")
    bounds = region_bounds(arguments.region) if arguments.region else None
    picture = week_picture(load_model(arguments.model).traffic, bounds)
    check_output(arguments.out, [arguments.model])
    arguments.out.write_bytes(picture.png())
    tell(f"wrote {arguments.out}")
    return 0


def _draw_forecasts(
    axes: Axes, model: SiteModel, tracks: TrackFile, ids: list[str] | None, horizon: float
) -> None:
    try:
        times = forecast_times(horizon, min(SAMPLE_PERIOD, horizon))
    except ValueError as error:
        raise TroddenError(f"{error}; change --horizon") from None
    histories = dict(tracks.histories())
    warn(tracks.name, tracks.notes)
    if not ids and len(histories) > MOST_FORECASTS:
        tell(f"drawing the first {MOST_FORECASTS} of {len(histories):,} people; --id picks others")
    for person in ids or islice(histories, MOST_FORECASTS):
        if person not in histories:
            raise TroddenError(f"{tracks.name} shows nobody with the id {person!r}; check --id")
        draw_person(axes, model, histories[person][-MAX_ROWS:], times)
