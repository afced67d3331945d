"""Holds docs/protocol.md to what a real service sends and accepts."""

import re
import typing
from pathlib import Path

import msgspec
import pytest

from tests.live.crowd import Crowd
from tests.live.rig import Rig, eventually
from trodden.runtime.gateway import broker
from trodden.runtime.protocol import forecast_replies, planning_replies, queries, ros
from trodden.runtime.transport import inlet

ROOT = Path(__file__).parents[2]
DOC = (ROOT / "docs/protocol.md").read_text()
SECTIONS = dict(re.findall(r"^### `(\w+)`\n(.*?)(?=^##)", DOC, re.MULTILINE | re.DOTALL))
OPAQUE = {"rates", "dropped", "figures"}  # maps whose keys are data


def mentioned(*sections):
    return {name for section in sections for name in re.findall(r"`(\w+)`", SECTIONS[section])}


def tabled(section):
    cells = re.findall(r"^\| (`.*?) \|", SECTIONS[section], re.MULTILINE)
    return {name for cell in cells for name in re.findall(r"`(\w+)`", cell)}


def keys(value):
    if isinstance(value, list):
        return set().union(*map(keys, value))
    if not isinstance(value, dict):
        return set()
    inner = [
        list(item.values()) if key == "actors" else item
        for key, item in value.items()
        if key not in OPAQUE
    ]
    return value.keys() | keys(inner)


@pytest.fixture(scope="module")
def examples():
    """A real message for each topic and a real reply to each query."""
    found = {}
    with Rig() as rig:
        crowd = Crowd(rig)
        rig.start()
        heard = rig.listen("scan", "pose", "tracks", "forecasts", "model", "health")
        with crowd.walking():
            for topic, body in heard:
                if body.get("tracks", body.get("people")) != []:
                    found[topic] = body
                if len(found) == 6:
                    break
            found["predict"] = eventually(
                lambda: (reply := rig.client.predict(track="all"))["people"] and reply
            )
            found["occupancy"] = eventually(rig.client.occupancy)
        found["traffic"] = rig.client.traffic()
        found["week"] = rig.client.week()
        found["place"] = rig.client.place([0, 0, 1, 1])
        found["cost"] = rig.client.cost([[0, 0, 0], [1, 1, 0]], live=False, per_step=True)
        found["status"] = rig.client.status()
        found["snapshot"] = rig.client.snapshot() | {"cursor": "only on large models"}
        found["match"] = rig.client.match([[0, 0, 0], [1, 1, 0]])
    return found


def test_every_topic_and_reply_is_as_documented(examples):
    assert examples.keys() == SECTIONS.keys()
    described_elsewhere = {"status": ["health"], "snapshot": ["model"], "forecasts": ["predict"]}
    everywhere = {"ok", "version", "floor", "last_scan", "degraded"}
    for name, example in examples.items():
        documented = mentioned(name, *described_elsewhere.get(name, [])) | everywhere
        assert keys(example) - documented == set(), name
        assert tabled(name) - keys(example) == set(), name
        assert f"`version`, which is {example['version']}." in DOC


@pytest.mark.parametrize("query", typing.get_args(queries.AnyQuery))
def test_every_query_field_is_documented(query):
    fields = {field.name for field in msgspec.structs.fields(query)}
    assert fields <= mentioned(query.__struct_config__.tag)


def test_error_codes_are_those_documented():
    sources = [*(ROOT / "runtime").rglob("*.py"), *(ROOT / "actors").rglob("*.py")]
    raised = {c for s in sources for c in re.findall(r'QueryError\(\s*"(\w+)"', s.read_text())}
    table = DOC.partition("| `code` | Meaning |")[2].partition("\n\n")[0]
    assert raised == set(re.findall(r"^\| `(\w+)`", table, re.MULTILINE))


def test_limits_are_those_documented():
    table = DOC.partition("## Limits")[2].partition("\n## ")[0]
    stated = re.findall(r"^\| (.*) \| ([\d,]+) \|$", table, re.MULTILINE)
    assert {what: int(figure.replace(",", "")) for what, figure in stated} == {
        "bytes in a query": queries.MAX_REQUEST_BYTES,
        "rows in a history or a path": queries.MAX_ROWS,
        "horizon, in seconds": queries.MAX_HORIZON,
        f"steps in a forecast, each of {queries.MIN_STEP} s or more": queries.MAX_STEPS,
        "people times steps, for all tracks": forecast_replies.MAX_POINTS,
        "cells in a traffic grid": planning_replies.MAX_TRAFFIC_CELLS,
        "cells along a side of a `place` grid": planning_replies.MAX_PLACE_SIDE,
        "horizon of an occupancy forecast, in seconds": queries.MAX_OCCUPANCY_HORIZON,
        "its steps": queries.MAX_OCCUPANCY_STEPS,
        "its cells times steps": planning_replies.MAX_OCCUPANCY_VALUES,
        "paths in a query": queries.MAX_PATHS,
        "legs of 0.5 m or 2 s, in all its paths": planning_replies.MAX_LEGS,
        "metres in a path": planning_replies.MAX_PATH_LENGTH,
        "seconds in a path": planning_replies.MAX_PATH_DURATION,
        "people who could reach its bounds, or a path": planning_replies.MAX_PEOPLE_IN_REACH,
        "queries waiting, for one client": broker.MAX_WAITING_PER_CLIENT,
        "their bytes": broker.MAX_WAITING_BYTES,
        "queries waiting, in all": broker.MAX_WAITING,
        "bytes in a pose or a scan": inlet.MAX_MESSAGE_BYTES,
        "beams in a scan": inlet.MAX_BEAMS,
        "seconds in a sweep": inlet.MAX_SWEEP,
        "cells in a map": ros.MAX_MAP_CELLS,
        "poses or scans in a second": inlet.MAX_RATE,
    }
