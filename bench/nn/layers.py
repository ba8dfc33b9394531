"""Times layers and training steps beside PyTorch, which gets its best thread count and layout.

    python bench/nn/layers.py build/bench/nn/nn_steps [PATTERN]

The sides take turns, and medians are compared. Both start from the same numbers, and a case whose
first result differs between them is an error.
"""
import argparse
import math
import os
import re
import statistics
import subprocess
import time
from typing import Any, Callable

import torch
from torch_steps import layouts, prepare

# A kind and its sizes, which torch_steps.py names.
CASES = [
    "gru_cell 1 32 32", "gru_cell 32 32 32", "gru_cell 64 256 256",
    "gru 1 32 32 32", "gru 50 1 8 32", "gru 50 32 32 32", "gru 35 64 256 256",
    "lstm 50 32 32 32", "lstm 35 64 256 256",
    "transformer 8 32 32 2 2 1", "transformer 16 64 64 4 2 0", "transformer 16 64 64 4 2 1",
    "transformer 16 64 128 4 4 1", "transformer 4 256 256 8 2 1",
    "convnet 128 1 28 32 64 3", "convnet 64 1 28 6 16 5", "convnet 32 3 32 64 128 3",
    "conv 32 64 28 64 3 1 1", "conv 32 256 7 256 3 1 1", "conv 8 3 112 32 7 2 1",
    "conv 32 96 14 200 1 1 1", "conv 16 96 28 96 3 1 96", "conv 1 16 128 16 3 1 1",
    "conv1d 16 32 1000 48 5",
    "pool 64 32 28 2 0", "pool 16 64 56 3 0", "pool 64 32 28 2 1",
    "batch_norm 32 64 28", "batch_norm 256 512 1", "layer_norm 64 64", "layer_norm 4096 768",
    "attention 2 1024 128 4", "dropout 1024 1024", "binary_loss 32 10", "binary_loss 1024 1024",
]


def time_peer(work: Callable[[], Any], threads: int, turn: float) -> float:
    torch.set_num_threads(threads)
    work()
    times: list[float] = []
    deadline = time.perf_counter() + turn
    while len(times) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    # OpenMP's threads go on spinning for a while, which would slow the next turn.
    time.sleep(0.02)
    return statistics.median(times)


def compare(program: str, case: str, rounds: int, turn: float) -> str:
    kind, *words = case.split()
    sizes = [int(word) for word in words]
    works = {layout: prepare(kind, sizes, layout) for layout in layouts(kind)}
    expected = [work().abs().mean().item() for work in works.values()][0]
    counts = sorted({1, len(os.sched_getaffinity(0))})
    peer: dict[tuple[str, int], list[float]] = {(name, n): [] for name in works for n in counts}
    ours = []
    for _ in range(rounds):
        answer = subprocess.run([program, str(turn), kind, *words], check=True, text=True,
                                stdout=subprocess.PIPE).stdout.split()
        # Dropout's masks differ, so its results agree on average only.
        tolerance = 1e-2 if kind == "dropout" else 1e-3
        if not math.isclose(float(answer[0]), expected, rel_tol=tolerance):
            raise SystemExit(f"{case}: we computed {answer[0]}, and PyTorch {expected}")
        ours.append(float(answer[1]))
        for (layout, threads), times in peer.items():
            times.append(time_peer(works[layout], threads, turn))
    best, (layout, threads) = min((statistics.median(times), key) for key, times in peer.items())
    own = statistics.median(ours)
    return f"{case:30}{own * 1e6:11.1f}{best * 1e6:11.1f}{best / own:7.2f}x  {threads} {layout}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the build's bench/nn/nn_steps")
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the cases")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--turn", type=float, default=0.1, help="seconds")
    options = parser.parse_args()
    print(f"{'case':30}{'ours, us':>11}{'PyTorch':>11}{'ratio':>8}  its threads and layout")
    for case in CASES:
        if re.search(options.pattern, case):
            print(compare(options.program, case, options.rounds, options.turn), flush=True)


if __name__ == "__main__":
    main()
