"""Keeping a worker's size near what it holds, and not at its peak after a batch or a tuning."""

import ctypes
import gc

_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "gnu_get_libc_version")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
# More than an ordinary batch makes and frees again, which Python's 700 would walk many times.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def prepare_to_fork() -> None:
    gc.freeze()  # Or every collection would walk, and so unshare, all that the imports made.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if _IS_GLIBC:
        # One heap for all threads, with large arrays outside it, leaves the fewest holes.
        _LIBC.mallopt(_M_ARENA_MAX, 1)
        _LIBC.mallopt(_M_MMAP_THRESHOLD, 4 << 20)
        _LIBC.mallopt(_M_TRIM_THRESHOLD, 32 << 20)


def give_back() -> None:
    if _IS_GLIBC:
        _LIBC.malloc_trim(0)
