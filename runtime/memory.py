"""Gives freed memory back to the system."""

import ctypes
import gc


def release_freed_memory() -> None:
    """glibc keeps what each thread has freed, so models that are loaded in turn would add up."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
