import subprocess
import sys
from pathlib import Path

from numba.core.event import install_recorder

from tests.runtime.test_planning import NOW, Site
from trodden.motion.warm_up import warm_up_model


def kernels_readied_after_warm_up():
    """numba takes its compiler's lock for each new signature, even one that is on disk."""
    warm_up_model()
    with install_recorder("numba:compiler_lock") as recorder:
        site = Site()
        for end in (9, -9) * 5:
            site.learn([(-10, 0), (0, 0), (0, end)], 7)
        site.track((-2.5, 0, 1.25, 0), (15, 15, 0, 0))
        site.look_east(NOW, 0.0, 9.0)
        site.traffic()
        site.occupancy(horizon=0.1, step=0.1)
        site.cost([[NOW, 0, 0], [NOW + 40, 9, 9]])
        site.predict(track="all", horizon=100)
        site.predict(track="all", method="transitions")
        site.match(track=0)
    return len(recorder.buffer)


def test_nothing_compiles_after_the_warm_up():
    """In a process of its own, since other tests would do the rehearsal's work for it."""
    program = (
        "import tests.motion.test_warm_up as test; print(test.kernels_readied_after_warm_up())"
    )
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", program], cwd=root) == b"0\n"
