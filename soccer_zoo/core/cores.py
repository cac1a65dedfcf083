"""Sharing a large compiled loop among the cores that this process may use."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

import numba


def usable_cores() -> int:
    """Ray sets OMP_NUM_THREADS to a worker's share of the machine, so workers are not oversubscribed."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    cores = numba.config.NUMBA_NUM_THREADS
    return max(1, min(cores, int(limit))) if limit.isdecimal() else cores


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    # Keyed by process, since a forked child inherits a pool without its threads.
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS)


def in_parts(work: Callable[[slice], object], count: int, smallest_part: int) -> None:
    """Call `work` on slices that cover `count` items, at once if each gets `smallest_part` or more."""
    parts = max(1, min(usable_cores(), count // smallest_part))
    own, *others = [slice(*ends) for ends in pairwise(count * part // parts for part in range(parts + 1))]
    running = [_pool(os.getpid()).submit(work, part) for part in others]
    try:
        work(own)
    finally:
        for future in running:
            future.result()
