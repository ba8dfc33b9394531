"""Times libtensor and its peers in turn on the same work, and checks that their results agree."""
import argparse
import os
import pickle
import re
import signal
import statistics
import subprocess
import tempfile
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterator

import numpy as np
from array_cases import array_cases
from case import Case
from file_cases import file_cases, write_file
from layer_cases import layer_cases
from network_cases import network_cases
from worst_cases import worst_cases


class Side:
    """A child process that is frozen between its turns, so that no idle thread of it can spin."""

    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **environment},
        )
        assert self.process.stdin and self.process.stdout
        self.requests, self.answers = self.process.stdin, self.process.stdout

    @contextmanager
    def awake(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGCONT)
        yield
        self.process.send_signal(signal.SIGSTOP)


class Ours(Side):
    def ask(self, *words: object) -> bytes:
        self.tell(*words)
        self.requests.flush()
        return self.answers.readline()

    def tell(self, *words: object) -> None:
        self.requests.write(" ".join(map(str, words)).encode() + b"\n")

    def prepare(self, case: Case, threads: int) -> Any:
        with self.awake():
            self.tell("reset", threads)
            for operand, array in zip(case.operands, case.arrays()):
                role = "parameter" if operand.learns else "constant"
                self.tell("operand", operand.dtype, operand.layout, role, array.ndim, *array.shape)
                self.requests.write(array.data)
            count = int(self.ask("choose", case.work, len(case.numbers), *case.numbers))
            return np.frombuffer(self.answers.read(8 * count))

    def time(self, seconds: float) -> float:
        with self.awake():
            return float(self.ask("time", seconds))


class Peers(Side):
    def __init__(self, python: str, threads: int) -> None:
        self.threads = threads
        # The peers get their large buffers back from malloc without new page faults, as libtensor
        # does from its free lists.
        settings = "mmap_max=0", f"trim_threshold={2**34}", "hugetlb=1"
        tunables = ":".join(f"glibc.malloc.{setting}" for setting in settings)
        environment = {
            name: str(threads)
            for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
        }
        super().__init__(
            [python, "-B", str(Path(__file__).with_name("peer.py")), str(threads)],
            {**environment, "GLIBC_TUNABLES": tunables},
        )

    def ask(self, request: object) -> Any:
        with self.awake():
            pickle.dump(request, self.requests)
            self.requests.flush()
            return pickle.load(self.answers)


def compare(
    case: Case, ours: list[Ours], peers: list[Peers], rounds: int, turn: float
) -> dict[str, float]:
    """The median seconds of libtensor, of it on one thread, and of each peer at its best."""
    write_file(case, Path.cwd())
    expected = ours[0].prepare(case, case.threads)
    timers: list[tuple[str, Callable[[], float]]] = [("libtensor", partial(ours[0].time, turn))]
    if not case.threads:
        ours[1].prepare(case, 1)
        timers.append(("alone", partial(ours[1].time, turn)))
    for side in (side for side in peers if case.threads in (0, side.threads)):
        for name, result in side.ask(case).items():
            if (
                case.tolerance
                and not np.abs(result - expected).max() <= case.tolerance * np.abs(result).max()
            ):
                raise SystemExit(f"{case.label}: libtensor and {name} disagree")
            timers.append((name.split()[0], partial(side.ask, (name, turn))))
    times = zip(*[[timer() for _, timer in timers] for _ in range(rounds)])
    best: dict[str, float] = {}
    for (name, _), samples in zip(timers, times):
        best[name] = min(best.get(name, np.inf), statistics.median(samples))
    return best


def report(
    cases: list[Case], ours: list[Ours], peers: list[Peers], rounds: int, turn: float
) -> None:
    print("| Group | Case | libtensor (us) | On 1 thread | NumPy | PyTorch | JAX | Speed-up |")
    print("|---|---|" + "--:|" * 6)
    ratios, slowed = [], 0
    for case in cases:
        times = compare(case, ours, peers, rounds, turn)
        cells = [
            f"{float(f'{times[name] * 1e6:.3g}'):,g}" if name in times else ""
            for name in ("libtensor", "alone", "numpy", "torch", "jax")
        ]
        own = times.pop("libtensor")
        slowed += own > 1.05 * times.pop("alone", own)
        ratios.append(min(times.values()) / own)
        print(
            f"| {case.group} | {case.label} | {' | '.join(cells)} | {ratios[-1]:.2f}x |", flush=True
        )
    print(
        f"\nGeometric mean of {len(ratios)} cases: {statistics.geometric_mean(ratios):.2f}x. "
        f"Below 0.9x: {sum(ratio < 0.9 for ratio in ratios)}. "
        f"Over 5% slower than on one thread: {slowed}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the build's bench/ours")
    parser.add_argument(
        "pattern", nargs="?", default="", help="a regular expression for 'group case'"
    )
    parser.add_argument(
        "--python", action="append", required=True, help="that of each build of the peers"
    )
    parser.add_argument("--worst", action="store_true", help="the known losses instead")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--turn", type=float, default=0.02, help="seconds")
    options = parser.parse_args()
    cases = [*network_cases(), *layer_cases(), *array_cases(), *file_cases()]
    cases = worst_cases() if options.worst else cases
    cases = [case for case in cases if re.search(options.pattern, f"{case.group} {case.label}")]
    if not cases:
        parser.error("no case matches")
    program = os.path.abspath(options.program)
    pythons = [os.path.abspath(python) for python in options.python]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        ours = [Ours([program], {}) for _ in range(2)]
        peers = [Peers(python, threads) for python in pythons for threads in (1, 2)]
        try:
            report(cases, ours, peers, options.rounds, options.turn)
        finally:
            for side in (*ours, *peers):
                side.process.kill()


if __name__ == "__main__":
    main()
