import importlib
import pkgutil
import subprocess
import sys
from pathlib import Path

from numba.core.dispatcher import Dispatcher

import trodden.motion
from trodden.cli.compiling import count_kernels
from trodden.cli.main import main


def print_kernels_left_out():
    """One that another kernel calls is built into it, and so need not be loaded itself."""
    assert main(["compile"]) == 0
    found = pkgutil.walk_packages(trodden.motion.__path__, "trodden.motion.")
    values = (x for module in found for x in vars(importlib.import_module(module.name)).values())
    kernels = {value for value in values if isinstance(value, Dispatcher)}
    assert len(kernels) == count_kernels()
    called = {name for kernel in kernels for name in kernel.__code__.co_names}
    print(*(k.__name__ for k in kernels if not k.signatures and k.__name__ not in called))


def test_it_leaves_out_no_kernel():
    """In a process of its own, since other tests would do its work for it."""
    program = "import tests.cli.test_compile as test; test.print_kernels_left_out()"
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", program], cwd=root).split() == []
