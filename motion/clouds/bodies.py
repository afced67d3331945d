"""Finds people in a relief. Whatever rises from the ground is cut into slabs for a network."""

import math
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from trodden.motion.clouds.relief import BEAMS, CELL, LAYERS, SIDE, Relief, beam_of, elevation
from trodden.motion.detection.network import Singles, dense, read_out
from trodden.motion.jit import kernel
from trodden.motion.points import norm
from trodden.motion.records import Ints, Points

LOWEST_TOP, HIGHEST_TOP = 8, 42  # layers, between which the top of a candidate lies
SHOULDERS = 5  # cells about a candidate, that it is centred on and that start no other
INNER, CORE, AROUND = 0.18, 0.36, 0.75  # m from it
REACH = SIDE // 2 * CELL - 2 * AROUND  # m from the sensor
SLAB = 4  # layers
SLABS = LAYERS // SLAB
CROWN, CROWNS = 2, 6  # layers in each of the finer slabs from its top down, and how many there are
FEWEST_CELLS = 3  # with returns, that a candidate needs
MOST_CANDIDATES = 2000  # the tallest

# What is measured of each slab. The first ones are moments of the core's columns, with x away
# from the sensor; then come counts of columns about it, and what the rays at that height met.
COUNT, X, Y, DEPTH, WIDTH, THICKNESS, BULGE, IN_MIDDLE = range(8)
BEHIND, IN_FRONT, LEFT, RIGHT, SEEN_THROUGH, HIDDEN = range(8, 14)
MEASURES = 14
WHOLE = (SLABS + CROWNS) * MEASURES  # where the inputs about all of it begin
INPUTS = WHOLE + 5

PRIOR = -2.9  # log-odds; buildings have fewer people in them than the simulated halls
LEAST_LOG_ODDS = -6.0  # of what is handed on to the tracks
APART = 0.38  # m between two people, at least
SIGMA = 0.08  # m; the error of a place


class BodyWeights(NamedTuple):
    """Each layer has a row for each input, and then one of biases."""

    first: Singles
    second: Singles
    log_odds: Singles
    away: Singles  # m from the candidate to the person's middle
    aside: Singles


@cache
def shipped_body_weights() -> BodyWeights:
    with files(__package__).joinpath("weights.npz").open("rb") as file:
        stored = np.load(file)
        return BodyWeights(*(stored[f"body.{x}"].astype(np.float32) for x in BodyWeights._fields))


def find_people(relief: Relief, weights: BodyWeights) -> Singles:
    """Rows of x, y, sigma and log-odds, the likeliest first."""
    places = candidates(relief)
    return _likeliest(weights, places, describe(relief, places))


@kernel
def _top(column: int) -> int:
    """How many layers it reaches up."""
    return math.frexp(float(column & ((1 << HIGHEST_TOP) - 1)))[1]


@kernel
def _count_bits(column: int) -> int:
    column -= (column >> 1) & 0x555555555555
    column = (column & 0x333333333333) + ((column >> 2) & 0x333333333333)
    return ((column + (column >> 4)) & 0x0F0F0F0F0F0F) % 255


@kernel
def _place(x: float, y: float) -> complex:
    return complex((x + 0.5 - SIDE / 2) * CELL, (y + 0.5 - SIDE / 2) * CELL)


@kernel
def candidates(relief: Relief) -> Points:
    """From the tallest column down, each that no candidate covers yet starts one."""
    columns, tops = relief.columns, np.empty(len(relief.taken), np.int64)
    for k, at in enumerate(relief.taken):
        tops[k] = _top(columns[at // SIDE, at % SIDE])
    places, count = np.empty(MOST_CANDIDATES, np.complex128), 0
    covered = 1 << LAYERS  # a spare bit of each column
    for k in (-tops).argsort(kind="mergesort"):
        x, y = divmod(relief.taken[k], SIDE)
        if tops[k] <= LOWEST_TOP or count == MOST_CANDIDATES:
            break
        if columns[x, y] & covered or norm(_place(x, y)) > REACH:
            continue
        # Only the upper part is weighed, as a desk or a chair may touch the rest.
        upper = (1 << tops[k]) - (1 << max(tops[k] - 14, 0))
        total = sum_x = sum_y = 0
        for i in range(x - SHOULDERS, x + SHOULDERS + 1):
            for j in range(y - SHOULDERS, y + SHOULDERS + 1):
                if columns[i, j] & upper and not columns[i, j] & covered:
                    weight = _count_bits(columns[i, j] & upper)
                    total, sum_x, sum_y = total + weight, sum_x + weight * i, sum_y + weight * j
        x, y = round(sum_x / total), round(sum_y / total)
        for i in range(x - SHOULDERS, x + SHOULDERS + 1):
            for j in range(y - SHOULDERS, y + SHOULDERS + 1):
                if columns[i, j] and (i - x) ** 2 + (j - y) ** 2 <= SHOULDERS * (SHOULDERS + 1):
                    columns[i, j] |= covered
        places[count] = _place(sum_x / total, sum_y / total)
        count += total >= FEWEST_CELLS and norm(places[count]) > CELL
    return places[:count]


@kernel
def describe(relief: Relief, places: Points) -> Singles:
    """The network's inputs for each candidate."""
    inputs = np.zeros((len(places), INPUTS), np.float32)
    sums = np.empty((SLABS + CROWNS, MEASURES), np.float32)
    bounds = np.empty((len(sums), 2), np.int64)  # of each slab, in layers
    for slab in range(SLABS):
        bounds[slab, 0], bounds[slab, 1] = SLAB * slab, SLAB * (slab + 1)
    for k, place in enumerate(places):
        layers = _layers_at(relief, place)
        bottom, top = _top(layers & -layers), _top(layers)
        for crown in range(CROWNS):  # the first is just above it
            for end in range(2):
                bounds[SLABS + crown, end] = max(top + CROWN * (end - crown), 0)
        _add_up(relief, place, bounds, sums)
        for slab in range(len(sums)):
            measures = inputs[k, slab * MEASURES : (slab + 1) * MEASURES]
            _measure(sums[slab], measures)
            _cast(relief, place, bounds[slab, 0], bounds[slab, 1], measures)
        whole = (
            math.log(norm(place) / 4),
            min(relief.height, 4.0) - 1,
            top * CELL - 1,
            bottom * CELL,
            _count_bits(layers) / max(top - bottom + 1, 4),
        )
        for i in range(len(whole)):
            inputs[k, WHOLE + i] = whole[i]
    return inputs


@kernel
def _cell(place: complex) -> tuple[int, int]:
    return int(place.real / CELL + SIDE / 2), int(place.imag / CELL + SIDE / 2)


@kernel
def _layers_at(relief: Relief, place: complex) -> int:
    (x, y), cells, layers = _cell(place), int(INNER / CELL), 0
    for i in range(x - cells, x + cells + 1):
        for j in range(y - cells, y + cells + 1):
            layers |= relief.columns[i, j]
    return layers & ((1 << LAYERS) - 1)


@kernel
def _add_up(relief: Relief, place: complex, bounds: Ints, sums: Singles) -> None:
    """Sums over the columns about a place, slab by slab."""
    cells, turn, sums[:] = int(AROUND / CELL), place.conjugate() / norm(place), 0
    (middle_x, middle_y), masks = _cell(place), (1 << bounds[:, 1]) - (1 << bounds[:, 0])
    for i in range(middle_x - cells, middle_x + cells + 1):
        for j in range(middle_y - cells, middle_y + cells + 1):
            column = relief.columns[np.uintp(i), np.uintp(j)]
            if not column:
                continue
            offset = (_place(i, j) - place) * turn
            x, y, distance = offset.real, offset.imag, norm(offset)
            if distance < CORE:
                terms = 1.0, x, y, x * x, y * y, x * y, x * y * y, 1.0 * (distance < INNER)
                for slab in range(len(masks)):
                    if column & masks[slab]:
                        for k in range(len(terms)):
                            sums[slab, k] += terms[k]
            elif distance < AROUND:
                side = np.uintp(BEHIND + (x < 0) if abs(x) > abs(y) else LEFT + (y < 0))
                for slab in range(len(masks)):
                    sums[slab, side] += column & masks[slab] != 0


@kernel
def _measure(sums: Singles, measures: Singles) -> None:
    """Counts saturate, so that a dense cloud and a sparse one look more alike."""
    for k in (COUNT, IN_MIDDLE, BEHIND, IN_FRONT, LEFT, RIGHT):
        measures[k] = 2 * sums[k] / (sums[k] + 6)
    if not sums[COUNT]:
        return
    share = 1 / sums[COUNT]
    x, y = sums[X] * share, sums[Y] * share
    xx, yy = max(sums[DEPTH] * share - x * x, 0.0), max(sums[WIDTH] * share - y * y, 0.0)
    xy = sums[THICKNESS] * share - x * y
    least = (xx + yy) / 2 - math.sqrt(((xx - yy) / 2) ** 2 + xy * xy)
    measures[X], measures[Y] = 6 * x, 6 * y
    measures[DEPTH], measures[WIDTH] = 10 * math.sqrt(xx), 10 * math.sqrt(yy)
    measures[THICKNESS] = 15 * math.sqrt(max(least, 0.0))
    bulge = (sums[BULGE] - x * sums[WIDTH]) * share - 2 * y * xy  # the covariance of x and y²
    measures[BULGE] = 25 * bulge / (yy + 0.005)


@kernel
def _cast(relief: Relief, place: complex, bottom: int, top: int, measures: Singles) -> None:
    """A slab with no returns may be empty, hidden, or out of the sensor's view."""
    distance, pair = norm(place), beam_of(place) // 2
    low, high, furthest = bottom * CELL - relief.height, top * CELL - relief.height, 0.0
    for up in range(elevation(distance, low), elevation(distance, high) + 1):
        for beside in (pair - 1, pair, (pair + 1) % (BEAMS // 2)):
            furthest = max(furthest, relief.furthest[beside, up])
    measures[SEEN_THROUGH] = furthest > distance + CORE
    measures[HIDDEN] = 0 < furthest < distance - CORE


@kernel
def _likeliest(weights: BodyWeights, places: Points, inputs: Singles) -> Singles:
    units = dense(weights.second, dense(weights.first, inputs))
    log_odds, middles = np.empty(len(places)), np.empty(len(places), np.complex128)
    for k, place in enumerate(places):
        offset = complex(read_out(weights.away, units[k]), read_out(weights.aside, units[k]))
        log_odds[k] = read_out(weights.log_odds, units[k]) + PRIOR
        middles[k] = place + offset * place / norm(place)
    people, count = np.empty((len(places), 4), np.float32), 0
    for k in (-log_odds).argsort(kind="mergesort"):
        is_new = log_odds[k] > LEAST_LOG_ODDS
        for i in range(count if is_new else 0):
            is_new &= norm(complex(people[i, 0], people[i, 1]) - middles[k]) > APART
        people[count, 0], people[count, 1] = middles[k].real, middles[k].imag
        people[count, 2], people[count, 3] = SIGMA, log_odds[k]
        count += is_new
    return people[:count]
