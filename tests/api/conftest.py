import numpy as np
import pytest

import trodden

START = 1_700_000_000.0
CORNER = [(0.5 * k, 0) for k in range(20)] + [(10, 0.5 * k) for k in range(20)]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def walks():
    """Twelve people turn a corner."""
    rows = [(START + 30 * i + k / 2, i, x, y) for i in range(12) for k, (x, y) in enumerate(CORNER)]
    return dict(zip(("t", "id", "x", "y"), map(np.array, zip(*rows, strict=True)), strict=True))


@pytest.fixture
def model(walks):
    model = trodden.Model()
    model.learn(walks)
    return model
