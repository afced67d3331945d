"""Write traffic as a ROS map, a YAML file and a PGM, for Nav2 to load as a filter mask.

Cost rises in proportion to people per hour, and never reaches Nav2's lethal 100 unless you ask.
Ground that was never watched is unknown, so Nav2 leaves it as it is.
"""

import argparse
import math
from pathlib import Path
from typing import TextIO, cast

import numpy as np

from trodden.cli.output import text_output
from trodden.cli.progress import tell
from trodden.cli.region import add_region, region_bounds
from trodden.cli.traffic_options import add_hour, hour_title
from trodden.drivers.ros_map import MAX_PIXELS, OCCUPIED, UNKNOWN, RosMap, Values, read_map
from trodden.motion.planning.occupancy import Grid
from trodden.motion.records import Points
from trodden.motion.traffic.flows import busy_rate
from trodden.motion.traffic.tiles import CENTRE, Bounds, bounds_of, floor
from trodden.runtime.errors import TroddenError
from trodden.runtime.storage.persistence import load_model

DEFAULT_COST = 70


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, required=True, metavar="FILE", help="what to read")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="YAML", help="the PGM is written beside it"
    )
    grids = parser.add_mutually_exclusive_group()
    grids.add_argument(
        "--map", type=Path, metavar="YAML", help="take this ROS map's grid (default: 1 m cells)"
    )
    add_region(grids, "the mask (default: all that was watched)")
    add_hour(parser)
    parser.add_argument(
        "--busy",
        type=rate,
        metavar="RATE",
        help="the people per hour that cost the most (default: what 5%% of walked cells exceed)",
    )
    parser.add_argument(
        "--max-cost",
        type=int,
        choices=range(1, OCCUPIED + 1),
        default=DEFAULT_COST,
        metavar="1-100",
        help=f"the cost of a busy cell (default: {DEFAULT_COST})",
    )


def run(arguments: argparse.Namespace) -> int:
    traffic = load_model(arguments.model).traffic
    cells, inputs = traffic.cells(), [arguments.model]
    if not len(cells):
        raise TroddenError(f"{arguments.model} has watched no ground yet; let it learn first")
    if arguments.map:
        ground, image = read_map(arguments.map)
        inputs += [arguments.map, image]
    elif arguments.region:
        ground = _open_ground(region_bounds(arguments.region))
    else:
        ground = _open_ground(bounds_of(cells + CENTRE))

    # The whole day sets the scale, so that the masks of different hours can be compared.
    busy = arguments.busy or busy_rate(traffic.flows(cells))
    shares = np.minimum(traffic.flows(cells, arguments.hour).people_per_hour, busy) / busy
    mask = _paint(ground, cells, np.rint(arguments.max_cost * shares).astype(np.uint8))
    if (mask.values == UNKNOWN).all():
        raise TroddenError(
            f"{arguments.model} has watched none of that ground; check that they share a map frame"
        )
    written = _write(mask, arguments.out, inputs)
    when = hour_title(arguments.hour, traffic.zone.key)
    tell(f"wrote {written}, {when}; {busy:.4g} people per hour cost {arguments.max_cost}")
    return 0


def rate(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def _open_ground(bounds: Bounds) -> RosMap:
    grid = Grid.over(bounds, 1.0)
    if math.prod(grid.shape) > MAX_PIXELS:
        raise TroddenError(
            f"a mask of {grid.shape[1]:,} by {grid.shape[0]:,} m would have over "
            f"{MAX_PIXELS:,} pixels; choose a part with --map or --region"
        )
    return RosMap(np.zeros(grid.shape, np.uint8), 1.0, (grid.corner.real, grid.corner.imag, 0.0))


def _paint(ground: RosMap, cells: Points, costs: Values) -> RosMap:
    """What the map does not know stays unknown, or Nav2 would take it for open floor."""
    values = np.full_like(ground.values, UNKNOWN)
    for row, pixels in enumerate(values):
        under = floor(ground.centres(row))
        found = np.minimum(cells.searchsorted(under), len(cells) - 1)
        known = (cells[found] == under) & (ground.values[row] != UNKNOWN)
        pixels[known] = costs[found[known]]
    return ground._replace(values=values)


def _write(mask: RosMap, out: Path, inputs: list[Path]) -> str:
    if out.is_dir():
        raise TroddenError(f"{out} is a folder; name a file in it, such as traffic.yaml")
    if out.suffix not in (".yaml", ".yml"):
        out = out.with_name(out.name.removesuffix(".pgm") + ".yaml")
    image = out.with_suffix(".pgm")
    with text_output(out, inputs) as description, text_output(image, inputs) as pixels:
        cast(TextIO, pixels).buffer.write(mask.as_pgm())
        description.write(mask.as_yaml(image.name))
    return f"{out} and {image}"
