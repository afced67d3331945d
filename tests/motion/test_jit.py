import os
import shutil
import subprocess
import sys

from trodden.motion import jit

USER = """
from trodden.motion.middle import ANSWER
from trodden.motion.jit import kernel

@kernel
def answer():
    return ANSWER

print(answer(), sum(answer.stats.cache_hits.values()))
"""


def test_a_cached_kernel_is_reused_until_anything_that_it_imports_changes(tmp_path):
    package = tmp_path / "trodden/motion"
    package.mkdir(parents=True)
    (package.parent / "__init__.py").touch()
    (package / "__init__.py").touch()
    shutil.copy(jit.__file__, package)
    (package / "middle.py").write_text("from trodden.motion.constants import ANSWER")
    (tmp_path / "user.py").write_text(USER)

    def run(answer):
        (package / "constants.py").write_text(f"ANSWER = {answer}")
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", tmp_path / "user.py"]
        return subprocess.check_output(command, text=True, env=environment).split()

    assert [run(1), run(1), run(2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
