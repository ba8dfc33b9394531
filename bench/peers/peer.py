"""The peers' side of the comparison, at one thread count. compare.py sends pickled requests."""
import os
import pickle
import sys
import time
from functools import partial
from typing import Any, Callable

THREADS = int(sys.argv[1])
# XLA sizes its pool by the CPUs that the process may use when it loads.
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])

import numpy as np  # noqa: E402
import torch  # noqa: E402
from arrays import NUMPY, TORCH, arguments  # noqa: E402
from case import Case  # noqa: E402
from files import file_works  # noqa: E402
from layers import LAYERS  # noqa: E402
from training import jax_training, torch_training  # noqa: E402

Work = Callable[[], Any]


def torch_work(
    case: Case, name: str, arrays: list[Any], images: Any = torch.contiguous_format
) -> Work:
    stored = [torch.tensor(a) for a in arrays]
    stored = [
        t.to(memory_format=images) if t.ndim == 4 and x.layout == "dense" else t
        for t, x in zip(stored, case.operands)
    ]
    operands = [x.view(t.requires_grad_(x.learns)) for t, x in zip(stored, case.operands)]
    function = {**TORCH, **LAYERS}.get(name)
    if not function:
        return torch_training(case, operands)
    if not case.work.startswith("backward:"):
        return partial(function, *arguments(name, operands, case.numbers))
    forward = partial(function, *arguments(name, operands[:-1], case.numbers))
    params = [t for t in stored if t.requires_grad]

    def backward() -> Any:
        gradient = torch.autograd.grad(forward(), params, operands[-1])[0]
        # libtensor returns dense gradients, where PyTorch may return a broadcast view.
        return gradient.contiguous() if 0 in gradient.stride() else gradient

    return backward


def prepare(case: Case) -> dict[str, Work]:
    name = case.work.split(":")[-1]
    arrays = case.arrays()
    if case.group == "files":
        return file_works(case.work, arrays[0])
    works = {"torch": torch_work(case, name, arrays)}
    if arrays[0].ndim == 4 and name != "attention":
        works["torch with channels last"] = torch_work(case, name, arrays, torch.channels_last)
    if "numpy" in case.peers and name in NUMPY:
        operands = [operand.view(a) for a, operand in zip(arrays, case.operands)]
        works["numpy"] = partial(NUMPY[name], *arguments(name, operands, case.numbers))
    if "jax" in case.peers:
        works["jax"] = jax_training(case, arrays)
    return works


def sample(result: Any) -> Any:
    flat = np.asarray(result.detach() if torch.is_tensor(result) else result).reshape(-1)
    return flat[:: flat.size // 4096 + 1].real.astype(float)


def take_turn(work: Work, length: float) -> float:
    """As in measure.c. JAX runs ahead of Python, so each batch waits for its last result."""
    start = time.perf_counter()
    elapsed, runs, batch = 0.0, 0, 1
    while elapsed < length:
        for _ in range(batch - 1):
            work()
        getattr(work(), "block_until_ready", int)()
        runs += batch
        elapsed = time.perf_counter() - start
        batch *= 2 if elapsed < length / 8 else 1
    return elapsed / runs


def main() -> None:
    torch.set_num_threads(THREADS)
    works: dict[str, Work] = {}
    while True:  # until compare.py ends this process
        request = pickle.load(sys.stdin.buffer)
        answer: Any
        if isinstance(request, Case):
            works.clear()
            works = prepare(request)
            answer = {name: sample(work()) for name, work in works.items()}
        else:
            take_turn(works[request[0]], request[1] / 4)
            answer = take_turn(works[request[0]], request[1])
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
