"""Keeps glibc from holding on to memory that has been freed."""

import ctypes
import gc

M_ARENA_MAX = -8  # from malloc.h


def share_one_heap() -> None:
    """Or what one thread frees is of no use to the others. Call it before any is started."""
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        set_option(M_ARENA_MAX, 1)


def release_freed_memory() -> None:
    """glibc keeps what each thread has freed, so models that are loaded in turn would add up."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
