"""How every kernel is compiled.

Inside a kernel, a record does not keep its array alive. So no kernel allocates a structured
array: scratch records are passed in.

With NUMBA_DISABLE_JIT=1 kernels run as plain Python. For that they read fields as `record["name"]`,
let no integer overflow, and divide by nothing that can be zero.
"""

import hashlib
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")

_ROOT = Path(__file__).parent
_IMPORT = re.compile(r"^from trodden\.motion\.?([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    return _compiled(function, fastmath=False)


def kernel_fastmath(function: Callable[P, R]) -> Callable[P, R]:
    """Its arithmetic may be regrouped, so that sums vectorise. Its last bits depend on the CPU."""
    return _compiled(function, fastmath={"reassoc", "contract", "arcp", "nsz"})


def _compiled(function: Callable[P, R], fastmath: bool | set[str]) -> Callable[P, R]:
    if numba.config.DISABLE_JIT:
        return function
    jit = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath, no_cfunc_wrapper=True)
    try:
        dispatcher = jit(function)
        dispatcher.enable_caching()
        # numba watches only the kernel's own file, yet builds in what it uses from the others.
        # It reads the version first, so it never unpickles types that have since been renamed.
        index = dispatcher._cache._cache_file
        index._source_stamp = _fingerprint(function.__code__.co_filename)
        index._version = index._version, index._source_stamp
        dispatcher._cache.load_overload = partial(_load_lightly, dispatcher._cache)
    except Exception:  # nowhere to write, or numba's private cache has changed
        dispatcher = jit(function)  # compiled at every start, since a cached one could be stale
    return cast(Callable[P, R], dispatcher)


def _load_lightly(store: Any, signature: Any, context: Any) -> Any:
    """Load a kernel from disk without what only compiling needs, which would hold 35 MiB.

    numba would first import all of its compiler, and would keep the kernel's LLVM module parsed,
    in case a new kernel is to call it.
    """
    try:
        from llvmlite.binding import parse_bitcode
        from numba.core.runtime import rtsys

        rtsys.initialize(context)
        stored = store._cache_file.load(store._index_key(signature, context.codegen()))
        if stored is None:
            return None
        (_, _, (_, bitcode)), *_ = stored
        loaded = store._impl.rebuild(context, stored)
        loaded.library._shared_module = None
        loaded.library._get_module_for_linking = cache(partial(parse_bitcode, bitcode))
    except Exception:  # as above
        return type(store).load_overload(store, signature, context)
    return loaded


@cache
def _fingerprint(filename: str) -> bytes:
    """Of a source file, and of all in this package that it imports, however indirectly."""
    sources = [Path(filename)]
    for source in sources:
        sources += [path for path in _imported_by(source) if path not in sources]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


@cache
def _imported_by(source: Path) -> list[Path]:
    found = []
    for module, names in _IMPORT.findall(source.read_text("utf-8")):
        base = _ROOT.joinpath(*module.split("."))
        found += [base, *(base / name for name in re.findall(r"\w+", names))]
    return [path for base in found if (path := base.with_suffix(".py")).is_file()]
