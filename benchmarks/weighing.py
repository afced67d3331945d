"""`trodden`, but at SIGUSR1 it prints what it has allocated and not freed.

Resident memory moves by megabytes as the allocator keeps or returns pages. These figures do not.
"""

import ctypes
import gc
import signal
import sys

from trodden.cli.main import main

PROGRAM = (sys.executable, "-c", "from benchmarks.weighing import run; run()")
_FIELDS = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"


class MallocInfo(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    _fields_ = tuple((name, ctypes.c_size_t) for name in _FIELDS.split())


def run() -> None:
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = MallocInfo

    def weigh(*_: object) -> None:
        """The bytes from malloc, as for arrays and libraries; and Python's small objects."""
        # Python's method cache and free lists fill for hours, to a limit, and look like a leak.
        sys._clear_type_cache()
        gc.collect()
        heap = mallinfo()
        print(heap.uordblks + heap.hblkhd, sys.getallocatedblocks(), flush=True)

    signal.signal(signal.SIGUSR1, weigh)
    sys.exit(main())
