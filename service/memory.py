"""Tuning the allocator and the garbage collector, so that a worker shrinks again after a peak."""

import atexit
import ctypes
import gc

_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "gnu_get_libc_version")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
# At Python's default of 700, one batch would set off many collections that find nothing.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def prepare_for_command() -> None:
    """Collections would take a fifth of a short command's time, some of it as it exits."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def prepare_to_fork() -> None:
    gc.freeze()  # Or collections would write to, and so copy, the pages shared with the master.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if _IS_GLIBC:
        # One heap for all threads, with large arrays outside it, fragments the least.
        _LIBC.mallopt(_M_ARENA_MAX, 1)
        _LIBC.mallopt(_M_MMAP_THRESHOLD, 4 << 20)
        _LIBC.mallopt(_M_TRIM_THRESHOLD, 32 << 20)


def give_back() -> None:
    if _IS_GLIBC:
        _LIBC.malloc_trim(0)
