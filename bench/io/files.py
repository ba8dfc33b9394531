"""files.py LIBTENSOR_IO [npy|safetensors|csv ...]: loading against each format's own readers.

Files are in the page cache. Contenders take turns in one process and medians are compared. Every
run starts from fresh memory and touches each page of its result, so mapping a file is not free.
"""
import ctypes
import functools
import importlib
import pathlib
import statistics
import sys
import tempfile
import time
from typing import Any, Callable, Dict, Iterator, Tuple

import numpy as np

ROUNDS = 11
Contenders = Dict[str, Callable[[], object]]


class Tensor(ctypes.Structure):
    _fields_ = [("node", ctypes.c_void_p), ("serial", ctypes.c_uint64)]


class Memory(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in ("used", "peak", "reserved")]


tn = ctypes.CDLL(sys.argv[1])
tn.tn_context_new.restype = tn.tn_archive_open.restype = ctypes.c_void_p
tn.tn_load.restype = tn.tn_load_csv.restype = tn.tn_archive_map.restype = Tensor
tn.tn_memory_usage.restype, tn.tn_size.restype = Memory, ctypes.c_int64


def touch(array: Any) -> None:
    array.reshape(-1)[::4096 // array.itemsize].sum()


def tn_archive_map(cx: ctypes.c_void_p, path: bytes, name: None) -> Any:
    archive = ctypes.c_void_p(tn.tn_archive_open(cx, path))
    tensor = tn.tn_archive_map(archive, name)
    tn.tn_archive_close(archive)
    return tensor


def ours(load: Any, path: pathlib.Path, threads: int = 0) -> int:
    """Returns the context's peak memory."""
    cx = ctypes.c_void_p(tn.tn_context_new(None))
    tn.tn_set_threads(cx, threads)
    tensor = load(cx, bytes(path), None)
    description = (ctypes.c_size_t * 32)()
    if tn.tn_data(tensor, description):
        sys.exit(f"cannot load {path}")
    size = tn.tn_size(tensor) * tn.tn_dtype_size(tn.tn_dtype_of(tensor))
    touch(np.frombuffer((ctypes.c_char * size).from_address(description[0]), "u1"))
    peak = int(tn.tn_memory_usage(cx).peak)
    tn.tn_context_free(cx)
    return peak


def cases(kind: str, path: pathlib.Path, scale: int) -> Iterator[Tuple[str, Contenders]]:
    rng = np.random.default_rng(0)
    if kind == "csv":
        for digits in "%.4f", "%.18e":
            np.savetxt(path, rng.normal(0, 100, (10000 * scale, 12)), digits, ",")
            yield f"csv {digits}", {"tn_load_csv": functools.partial(ours, tn.tn_load_csv, path),
                                    "numpy.loadtxt": lambda: np.loadtxt(path, delimiter=",")}
        return
    values = rng.random((10000 * scale, 1000), np.float32)
    copying: Contenders = {"tn_load": lambda: ours(tn.tn_load, path),
                           "tn_load, 1 thread": lambda: ours(tn.tn_load, path, 1)}
    mapping: Contenders = {"tn_archive_map": lambda: ours(tn_archive_map, path)}
    if kind == "npy":
        np.save(path, values)
        copying["numpy.load"] = lambda: touch(np.load(path))
        mapping["numpy.load, mmap"] = lambda: touch(np.load(path, "c"))
    else:
        for_numpy = importlib.import_module("safetensors.numpy")
        for_torch = importlib.import_module("safetensors.torch")
        for_numpy.save_file({"a": values}, path)
        copying["safetensors.numpy"] = lambda: touch(for_numpy.load_file(path)["a"])
        mapping["safetensors.torch"] = lambda: touch(for_torch.load_file(path)["a"].numpy())
    yield kind, copying
    yield kind + " mapped", mapping


def seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def report(title: str, path: pathlib.Path, contenders: Contenders) -> None:
    peak = [run() for run in contenders.values()][0]
    turns = [[seconds(run) for run in contenders.values()] for _ in range(ROUNDS)]
    medians = [statistics.median(times) for times in zip(*turns)]
    print(f"{title}: {path.stat().st_size / 1e6:.1f} MB, our peak {peak} bytes")
    for name, median in zip(contenders, medians):
        print(f"  {name:20} {median * 1e3:8.2f} ms  {median / medians[0]:5.2f}x")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for kind in sys.argv[2:] or ["npy", "safetensors", "csv"]:
            path = pathlib.Path(folder, "values." + kind)
            for scale in 1, 10:
                for title, contenders in cases(kind, path, scale):
                    report(title, path, contenders)


if __name__ == "__main__":
    main()
