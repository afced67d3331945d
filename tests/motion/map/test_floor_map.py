"""Which floor a map from ROS shows."""

import pytest

from tests.motion.traffic.places import FURNITURE, HALL, ROOM, UPSTAIRS, map_of
from trodden.drivers.simulation.scene import box, polyline
from trodden.drivers.site_map import fingerprint_of
from trodden.motion.map.floor_map import FloorMap, MapHistory
from trodden.motion.model import SiteModel

ALIKE = [wall for wall in HALL if wall not in FURNITURE] + box(1, -2, 2.5, 0) + box(7, 0, 9, 1)
GROWN = HALL + polyline((14, -5), (30, -5), (30, 6), (14, 6))


def mapped(walls, **move):
    faces = fingerprint_of(map_of(walls, **move))
    return FloorMap(faces.walls, faces.floor)


def floors_shown(*maps, stored=None):
    history, stored, floors = MapHistory(), stored or {}, [None]
    for ground in maps:
        floors.append(history.floor_of(ground, floors[-1], lambda: stored))
        stored.setdefault(floors[-1], ground)
    return floors[1:]


def test_each_new_map_is_a_new_floor_and_is_known_again():
    maps = [mapped(walls) for walls in (HALL, UPSTAIRS, ALIKE, HALL, ALIKE, UPSTAIRS)]
    assert floors_shown(*maps) == [None, "map1", "map2", None, "map2", "map1"]


def test_a_map_that_grows_is_one_floor():
    assert floors_shown(*map(mapped, (ROOM[:1], HALL, GROWN, HALL))) == [None] * 4


@pytest.mark.parametrize("move", [{"turn": 2.0, "shift": 9 - 4j}, {"shift": 1.5}])
def test_a_floor_that_was_mapped_again_is_not_new(move):
    maps = mapped(HALL), mapped(UPSTAIRS), mapped(HALL, **move)
    assert floors_shown(*maps) == [None, "map1", None]


@pytest.mark.parametrize(("walls", "floor"), [(UPSTAIRS, "map1"), (box(0, 0, 30, 4), None)])
def test_a_first_map_finds_its_floor_but_makes_none(walls, floor):
    stored = {None: mapped(HALL), "map1": mapped(UPSTAIRS)}
    assert floors_shown(mapped(walls), stored=stored) == [floor]


def test_a_model_keeps_its_map_and_moves_it():
    model = SiteModel()
    model.keep_map(mapped(HALL))
    model.move(3.0, 4.0, 1.0)
    assert model.copy().floor_map.difference(mapped(HALL, shift=3 + 4j, turn=1.0)) < 0.02
