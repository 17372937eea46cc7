"""Times the GPU's part of calls from Python, and reports it as warptune-bench would."""

import json
import statistics
import sys
from collections.abc import Callable, Mapping
from typing import Any

import torch

Call = Callable[[], Any]


def graph_of(call: Call) -> Call:
    """A replay leaves out the host's time, which could be the longer."""
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        stream.wait_stream(torch.cuda.default_stream())
        call()
        stream.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), stream=stream):
        call()
    return graph.replay  # type: ignore[no-any-return]


def medians_us(calls: Mapping[str, Call], rounds: int = 40) -> dict[str, float]:
    """In turn, each after L2 has been cleared by writing."""
    graphs = {name: graph_of(call) for name, call in calls.items()}
    sweep = torch.empty(256 << 20, dtype=torch.uint8, device="cuda")
    events: dict[str, list[Any]] = {name: [] for name in calls}
    for turn in range(rounds):
        for name in list(calls)[:: 1 if turn % 2 else -1]:
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            sweep.zero_()
            start.record()
            graphs[name]()
            end.record()
            events[name].append((start, end))
    torch.cuda.synchronize()
    return {name: 1000 * statistics.median(a.elapsed_time(b) for a, b in own) for name, own in events.items()}


def copy_bytes_per_us() -> float:
    """By the faster of the driver's copy and a kernel."""
    source, target = torch.randn(2, 1 << 28, device="cuda")
    times = medians_us(
        {"driver": lambda: target.copy_(source), "kernel": lambda: torch.neg(source, out=target)}
    )
    return float(2 * source.nbytes / min(times.values()))


def compare(
    name: str,
    ours: Call,
    peers: Mapping[str, Call],
    slack: float = 0.02,
    rounds: int = 40,
    unchecked: Mapping[str, Call] | None = None,
) -> dict[str, Any]:
    """Checks our result against each peer's. `vs_peer` is the fastest one's time over ours.

    The `unchecked` peers do the same work on other data.
    """
    result = ours().float()
    for peer, call in peers.items():
        expected = call().float().reshape(result.shape)
        if not (result - expected).norm() <= slack * expected.norm():
            raise SystemExit(f"{name} differs from {peer}'s result")
    times = medians_us({"ours": ours, **peers, **(unchecked or {})}, rounds)
    case = {"name": name, "real_time": times.pop("ours"), "time_unit": "us"}
    case |= {f"{peer}_us": time for peer, time in times.items()}
    if times:
        case["vs_peer"] = min(times.values()) / case["real_time"]  # type: ignore[operator]
    print(
        *(f"{key}={each:.3f}" if isinstance(each, float) else each for key, each in case.items()),
        file=sys.stderr,
    )
    return case


def report(cases: list[dict[str, Any]]) -> None:
    print(json.dumps({"context": {"device": torch.cuda.get_device_name()}, "benchmarks": cases}, indent=2))
