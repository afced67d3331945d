import pytest

from tests.drivers.recordings.builders import T0, flaser
from tests.live.conftest import rig  # noqa: F401
from tests.view.corner import CORNER, GAP, LENGTH


@pytest.fixture(scope="session")
def log(tmp_path_factory):
    """Its name is markup, which must stay text."""
    path = tmp_path_factory.mktemp("view") / "<img src=x onerror=alert(1)>.log"
    times = (tenth / 10 for tenth in range(10 * LENGTH))
    lines = (flaser(T0 + t, CORNER.scan(t).distances) for t in times if not GAP[0] < t < GAP[1])
    path.write_text("".join(lines))
    return path


@pytest.fixture
def damaged_log(log, tmp_path):
    path, lines = tmp_path / "damaged.log", log.read_text().splitlines(keepends=True)
    path.write_text("".join([*lines[:5], "FLASER 180 1.0\n", *lines[5:100]]))
    return path
