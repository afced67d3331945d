import os
import shutil
import subprocess
import sys

import pytest

from trodden.motion import jit

USER = """
from trodden.motion.middle import ANSWER
from trodden.motion.jit import kernel

@kernel
def answer():
    return ANSWER

print(answer(), sum(answer.stats.cache_hits.values()))
"""


TYPED = """
from trodden.motion.jit import kernel
from trodden.motion.constants import ANSWER

@kernel
def first(record):
    return record[0]

print(first(ANSWER))
"""


@pytest.fixture
def run(tmp_path):
    package = tmp_path / "trodden/motion"
    package.mkdir(parents=True)
    (package.parent / "__init__.py").touch()
    (package / "__init__.py").touch()
    shutil.copy(jit.__file__, package)
    (package / "middle.py").write_text("from trodden.motion.constants import ANSWER")

    def run(user, constants):
        (tmp_path / "user.py").write_text(user)
        (package / "constants.py").write_text(constants)
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", tmp_path / "user.py"]
        return subprocess.check_output(command, text=True, env=environment).split()

    return run


def test_a_cached_kernel_is_reused_until_anything_that_it_imports_changes(run):
    answers = [run(USER, f"ANSWER = {answer}") for answer in (1, 1, 2)]
    assert answers == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_a_new_kernel_can_call_one_that_was_loaded_and_be_loaded_in_turn(run):
    callee = "from trodden.motion.jit import kernel\n@kernel\ndef ANSWER():\n    return 7"
    caller = USER.replace("return ANSWER", "return ANSWER() + 1")
    assert run("from trodden.motion.middle import ANSWER\nprint(ANSWER())", callee) == ["7"]
    assert [run(caller, callee) for _ in range(2)] == [["8", "0"], ["8", "1"]]


def test_loading_a_kernel_imports_no_compiler(run):
    user = USER + "import sys\nprint('numba.np.linalg' in sys.modules)"
    assert [run(user, "ANSWER = 1")[-1] for _ in range(2)] == ["True", "False"]


def test_a_cache_from_before_a_type_was_renamed_is_passed_over(run):
    source = "import collections\n{0} = collections.namedtuple('{0}', 'x')\nANSWER = {0}(7)"
    assert [run(TYPED, source.format(name)) for name in ("Old", "New")] == [["7"], ["7"]]


@pytest.mark.parametrize("name", ["_cache_file", "_version", "_source_stamp"])
def test_a_change_in_numbas_private_cache_costs_only_a_recompile(run, name):
    renamed = f"""
import inspect, numba.core.caching as caching, numba.core.dispatcher as dispatcher
exec(inspect.getsource(caching).replace("self.{name}", "self._renamed"), vars(caching))
dispatcher.FunctionCache = caching.FunctionCache
"""
    answers = [run(renamed + USER, f"ANSWER = {answer}") for answer in (1, 2)]
    assert answers == [["1", "0"], ["2", "0"]]
