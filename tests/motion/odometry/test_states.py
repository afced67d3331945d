from functools import reduce

import pytest

from trodden.motion.odometry.states import TRANSITIONS, Trust, Verdict


def after(trust, *verdicts):
    return reduce(lambda state, verdict: TRANSITIONS[state].get(verdict, state), verdicts, trust)


@pytest.mark.parametrize("trust", Trust)
def test_only_a_confirmed_pose_is_learnt_from_and_no_state_is_a_trap(trust):
    for verdict in set(Verdict) - {Verdict.CONFIRMED, Verdict.MOUNT_RIGHT}:
        assert after(trust, verdict) is not Trust.LOCALISED
    assert after(trust, Verdict.MOUNT_RIGHT, Verdict.CONFIRMED) is Trust.LOCALISED


def test_neither_a_missing_pose_nor_one_from_a_wrong_mount_finds_a_lost_robot():
    assert after(Trust.LOST, Verdict.UNCONFIRMED) is Trust.LOST
    assert after(Trust.LOST, Verdict.MOUNT_WRONG, Verdict.CONFIRMED) is Trust.MISMOUNTED
