"""The option by which a command is given a rectangle of the map."""

import argparse

from trodden.motion.tiles import Bounds
from trodden.runtime.errors import TroddenError

LARGEST_NUMBER = 1e8


def add_region(parser: argparse._ActionsContainer, purpose: str, required: bool = False) -> None:
    parser.add_argument(
        "--region",
        type=number,
        nargs=4,
        required=required,
        metavar=("X1", "Y1", "X2", "Y2"),
        help=f"two opposite corners of {purpose}",
    )


def region_bounds(corners: list[float]) -> Bounds:
    (left, right), (bottom, top) = sorted(corners[::2]), sorted(corners[1::2])
    if left == right or bottom == top:
        raise TroddenError("--region has no area; give two opposite corners")
    return left, bottom, right, top


def number(text: str) -> float:
    if not abs(float(text)) <= LARGEST_NUMBER:  # NaN fails too
        raise ValueError(text)
    return float(text)
