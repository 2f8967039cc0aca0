"""A pool of worker processes for benchmarks that run many inline searches."""

import multiprocessing
from multiprocessing.pool import Pool


def create_pool(worker_count: int | None) -> Pool:
    """Each process imports TensorFlow and traces its graphs once, for all of its searches."""
    return multiprocessing.get_context("spawn").Pool(worker_count)
