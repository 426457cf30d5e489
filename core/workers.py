"""The one rule for the size of a pool of threads or processes."""

import os

_MOST_WORKERS = 61  # Windows refuses a larger pool of processes


def worker_count(most: int = _MOST_WORKERS) -> int:
    """Return the size of a pool: a worker for each core, but at most `most`, and at least one.

    Only the cores that this process may run on count, which a cluster job or `taskset` can limit.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(min(cores or 1, most, _MOST_WORKERS), 1)
