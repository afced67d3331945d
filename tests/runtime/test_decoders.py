"""Whatever other programs send is either valid or refused with a reason."""

import math

import msgpack
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from trodden.runtime.protocol.messages import Pose, Rejected, Scan
from trodden.runtime.protocol.queries import Query, QueryError, decode_query, forecast_times
from trodden.runtime.transport.inlet import decode_sent

POSE = {"t": 1, "x": 2.0, "y": 3, "heading": 0.5}
SCAN = {"t": 1, "angle_min": -1.5, "angle_step": 0.01, "ranges": bytes(40)}
PREDICT = {"op": "predict", "history": [[0, 1, 2]], "horizon": 2, "step": 1}
DEEP = b"\x81\xa5extra" + b"\x91" * 100_000 + b"\x00"

scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text()
values = st.recursive(
    scalars | st.binary(), lambda inner: st.lists(inner, max_size=4), max_leaves=9
)


def spoilt(body, *more):
    changes = st.dictionaries(st.sampled_from([*body, *more]), values, max_size=2)
    return changes.map(lambda change: msgpack.packb(body | change)) | st.binary()


@given(spoilt(PREDICT, "track", "method", "cursor"))
@example(DEEP)
@example(b"\x82\xa2op\xa7predict\xa7history\xdd\x7f\xff\xff\xff")
def test_any_query(request_bytes):
    try:
        outcome = decode_query(request_bytes)
    except QueryError as error:
        outcome = error.code
    assert isinstance(outcome, Query) or outcome == "bad_request"


@given(spoilt(POSE, "frame", "sigma", "valid", "fixed"))
@example(DEEP)
def test_any_pose(payload):
    pose = decode_sent([Pose], [b"pose", payload])
    assert isinstance(pose, Rejected) or (
        math.isfinite(pose.t + pose.x + pose.y + pose.heading)
        and pose.sigma >= 0
        and not pose.fixed
    )


@given(spoilt(SCAN, "scanner", "beam_period"))
@example(DEEP)
def test_any_scan(payload):
    scan = decode_sent([Scan], [b"scan", payload])
    assert isinstance(scan, Rejected) or (
        math.isfinite(scan.t + scan.angle_min + scan.angle_step + scan.beam_period)
        and len(scan.distances) > 1
    )


def test_integers_serve_as_floats_and_unknown_fields_of_a_pose_are_ignored():
    payload = msgpack.packb(POSE | {"speed": 1})
    assert decode_sent([Pose], [b"pose", payload]) == Pose(1.0, 2.0, 3.0, 0.5)
    assert decode_query(msgpack.packb(PREDICT)).history == [(0.0, 1.0, 2.0)]


def test_a_scan_in_degrees_is_refused():
    refusal = decode_sent([Scan], [b"scan", msgpack.packb(SCAN | {"angle_step": 1.0})])
    assert "radians" in refusal.reason


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"horizon": 1e9}, "horizon"),
        ({"horizon": math.nan}, "horizon"),
        ({"horizon": 120, "step": 0.01}, "at most 1200"),
        ({"step": 3}, "step"),
        ({"history": [[0, math.nan, 0]]}, "history"),
        ({"history": [[1, 0, 0], [0, 0, 0]]}, "must increase"),
        ({"history": []}, "history"),
        ({"track": 1}, "either"),
        ({"horizont": 1}, "horizont"),
        ({"op": "delete"}, "delete"),
        ({"history": [[0.0, 0.0, 0.0]] * 80_000}, "bytes"),
    ],
)
def test_a_refusal_names_the_cause(change, said):
    with pytest.raises(QueryError, match=said):
        decode_query(msgpack.packb(PREDICT | change))


def test_the_last_step_is_the_horizon_despite_rounding():
    assert forecast_times(1.2, 0.4).tolist() == pytest.approx([0.4, 0.8, 1.2])
    assert len(forecast_times(30, 0.4)) == 75
