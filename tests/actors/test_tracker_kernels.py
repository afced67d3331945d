"""The tracker's kernels are all compiled by its warm-up, and also run as plain Python."""

import json
import math
import os
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace
from numba.core.event import install_recorder

from tests.actors.tracking import ROOM, Heard
from trodden.actors.tracker import Tracker
from trodden.drivers.simulation.scene import Beams, Post, Scene, Walker
from trodden.runtime.config import TrackerConfig
from trodden.runtime.protocol.messages import Scan


def last_position():
    walker, beams = Walker.along([(1, -2), (3, 3)], 0.3), Beams(121, angle_step=math.radians(1.5))
    scene = Scene(ROOM, [Post((4, -2), 0.2)], [walker], lambda t: (0.4 * t, 0.0, 0.3 * t), beams)
    messages = scene.messages(0, 3, 5)
    heard = Heard(replace(m, beam_period=1e-3) if isinstance(m, Scan) else m for m in messages)
    return heard.steps["position"][-1].tolist()


def compiled_after_warm_up():
    Tracker(TrackerConfig()).warm_up()
    with install_recorder("numba:compiler_lock") as recorder:
        last_position()
    return len(recorder.buffer)


def in_own_process(function, **environment):
    program = f"import tests.actors.test_tracker_kernels as test; print(test.{function}())"
    command, root = [sys.executable, "-c", program], Path(__file__).parents[2]
    return json.loads(subprocess.check_output(command, cwd=root, env=os.environ | environment))


def test_nothing_compiles_after_the_warm_up():
    assert in_own_process("compiled_after_warm_up") == 0


def test_plain_python_gives_the_same():
    plain = in_own_process("last_position", NUMBA_DISABLE_JIT="1")
    assert plain == pytest.approx(last_position(), abs=0.02)
