"""Write traffic as a ROS map, a YAML file and a PGM, for Nav2 to load as a filter mask.

Cost rises in proportion to people per hour, and never reaches Nav2's lethal 100 unless you ask.
Ground that was never watched is unknown, so Nav2 leaves it as it is.
"""

import argparse
import math
from pathlib import Path
from typing import TextIO, cast

from trodden.api.traffic import traffic_mask
from trodden.cli.output import text_output
from trodden.cli.progress import tell, warn
from trodden.cli.region import add_region, region_bounds
from trodden.cli.traffic_options import add_when, chosen_when
from trodden.drivers.ros_map import OCCUPIED, UNKNOWN, RosMap, open_floor, read_map
from trodden.drivers.site_map import SiteMap
from trodden.motion.tiles import CENTRE, bounds_of
from trodden.runtime.errors import TroddenError
from trodden.runtime.storage.models import load_model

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
    add_when(parser)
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
    traffic = (model := load_model(arguments.model)).traffic
    cells, inputs = traffic.cells(), [arguments.model]
    if not len(cells):
        raise TroddenError(f"{arguments.model} has watched no ground yet; let it learn first")
    if arguments.map:
        ground, image = read_map(arguments.map)
        inputs += [arguments.map, image]
        warn(arguments.map, ground.notes)
    elif arguments.region:
        ground = open_floor(region_bounds(arguments.region))
    else:
        ground = open_floor(bounds_of(cells + CENTRE))

    when = chosen_when(arguments)
    mask, busy = traffic_mask(traffic, ground, when, arguments.busy, arguments.max_cost)
    if (mask.values == UNKNOWN).all():
        raise TroddenError(
            f"{arguments.model} has watched none of that ground; check that they share a map frame"
        )
    if arguments.map:
        SiteMap(arguments.map, ground).check(model)
    written = _write(mask, arguments.out, inputs)
    title = when.title(traffic.zone.key)
    tell(f"wrote {written}, {title}; {busy:.4g} people per hour cost {arguments.max_cost}")
    return 0


def rate(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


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
