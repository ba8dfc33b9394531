"""The cases that load or save a file, and the files themselves."""
import gzip
import struct
from pathlib import Path
from typing import Any, Callable, Iterator

import numpy as np
from case import Case, Operand
from safetensors.numpy import save_file


def idx_bytes(values: Any) -> bytes:
    return struct.pack(f">HBB{values.ndim}I", 0, 8, values.ndim, *values.shape) + bytes(values)


# By the name of the file. Its extension tells the peers how to read it.
WRITERS: dict[str, Callable[[Path, Any], object]] = {
    "array.npy": np.save,
    "stored.npz": np.savez,
    "deflated.npz": np.savez_compressed,
    "array.safetensors": lambda path, values: save_file({"arr_0": values}, path),
    "images.idx": lambda path, values: path.write_bytes(idx_bytes(values)),
    "images.gz": lambda path, values: path.write_bytes(gzip.compress(idx_bytes(values), 6)),
    "short.csv": lambda path, values: np.savetxt(path, values, "%.4f", ","),
    "long.csv": lambda path, values: np.savetxt(path, values, "%.18e", ","),
    "quoted.csv": lambda path, values: np.savetxt(path, values, '"%.4f"', ","),
}


def write_file(case: Case, folder: Path) -> None:
    """Writes the first operand to the file that the case reads, if it reads one."""
    verb, _, name = case.work.partition(":")
    if verb in ("load", "map"):
        WRITERS[name](folder / name, case.arrays()[0])


def file_cases() -> Iterator[Case]:
    for size, rows in ("small", 20), ("large", 10000):
        for name in WRITERS:
            x = Operand((2 * rows, 1000))
            if name.endswith("csv"):
                x = Operand((5 * rows, 12), low=-300, high=300)
            elif name.startswith(("images", "deflated")):
                x = Operand((rows, 28, 28), "u8", low=0, high=16)
            yield Case("files", f"load {name} {size}", f"load:{name}", (x,))
            if name.startswith("array"):
                yield Case("files", f"map {name} {size}", f"map:{name}", (x,))
            if name.startswith(("array", "stored")):
                yield Case("files", f"encode {name} {size}", f"encode:{name}", (x,), tolerance=0)
