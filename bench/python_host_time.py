"""Times the host's part of warm calls, for the benchmarks of launching from Python."""

import statistics
import time
from collections.abc import Callable, Mapping

import torch

CALLS = 100


def batch_us(launch: Callable[[], object]) -> float:
    """A batch is short enough not to fill the driver's queue."""
    torch.cuda.synchronize()
    start = time.perf_counter_ns()
    for _ in range(CALLS):
        launch()
    return (time.perf_counter_ns() - start) / CALLS / 1000


def medians_us(launches: Mapping[str, Callable[[], object]], batches: int) -> dict[str, float]:
    """Each launch takes its turn in each round."""
    rounds = [[batch_us(launch) for launch in launches.values()] for _ in range(batches)]
    return {
        name: statistics.median(times)
        for name, times in zip(launches, zip(*rounds, strict=True), strict=True)
    }
