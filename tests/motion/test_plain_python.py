"""With NUMBA_DISABLE_JIT=1 the kernels can be stepped through, and give the same."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.motion.patterns.crowd import history, walk
from tests.runtime.test_planning import NOW, Site
from trodden.motion.model import SiteModel
from trodden.motion.patterns.sampling import Sampling
from trodden.motion.records import ESTIMATE


def figures():
    """Far from the origin, where hashes are large, and in a model so small that it is thinned."""
    model, rng = SiteModel(max_samples=300), np.random.default_rng(0)
    for person in range(24):
        corners = np.array([(0, 0), (7, 0), (7, (7, -7)[person % 2])]) + rng.normal(0, 0.2, 2)
        rows = walk(corners + np.array([-5e5, 6e6]), person=person, start=60.0 * person)
        estimates = np.zeros(len(rows), ESTIMATE)
        for name in ("t", "id", "position", "linked"):
            estimates[name] = rows[name]
        velocities = np.gradient(rows["position"], 0.4, axis=0)
        estimates["mean"] = estimates["predicted_mean"] = np.hstack([rows["position"], velocities])
        estimates["covariance"][1:] = estimates["predicted_covariance"][1:] = 0.01 * np.eye(4)
        estimates["seen"], ended = True, np.array([person])
        model.learn(0, Sampling().sample(estimates, ended), ended)
    found = [model.hmm.state_count, model.hmm.samples.count]
    for seen in (history(rows[:8]), history(rows[:1]), history(rows[:8]) + 99):
        found.append(model.match(seen).score)
        for method in ("routes", "transitions"):
            forecast = model.forecast(seen, np.array([2.0, 20.0]), method)
            found += [*(forecast.positions - seen[-1, 1:]).ravel(), *forecast.r90]
    site = Site()
    site.learn([(-10, 0), (0, 0), (0, 9)], 2)
    site.track((-2.5, 0, 1.25, 0), (15, 15, 0, 0))
    return [*found, site.cost([[NOW, 0, 0], [NOW + 9, 0, 9]])["encounters"]]


@pytest.mark.slow
def test_the_models_kernels_give_the_same_as_plain_python():
    program = "import json, tests.motion.test_plain_python as t; print(json.dumps(t.figures()))"
    said = subprocess.check_output(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", program],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
    )
    assert json.loads(said) == pytest.approx(figures(), abs=0.01)
