"""Each format's own readers and writers. They run in the folder that holds the files."""
import gzip
import io
from functools import partial
from pathlib import Path
from typing import Any, Callable

import numpy as np
import safetensors.numpy
import safetensors.torch
import torch

Work = Callable[[], Any]


def touched(array: Any) -> Any:
    """A sum of one element per page, so that mapping a file is not free."""
    return array.reshape(-1)[::1024].sum()


def load_idx(name: str) -> Any:
    data = Path(name).read_bytes()
    return np.frombuffer(gzip.decompress(data) if name.endswith("gz") else data, "u1", offset=16)


def encoded(save: Any, values: Any) -> Any:
    buffer = io.BytesIO()
    save(buffer, values)
    return np.frombuffer(buffer.getbuffer(), "u1")


def file_works(work: str, values: Any) -> dict[str, Work]:
    verb, name = work.split(":")
    tensor = torch.from_numpy(values)
    quote = '"' if name.startswith("quoted") else None
    works: dict[str, dict[str, Work]] = {
        "load.npy": {"numpy": partial(np.load, name)},
        "load.npz": {"numpy": lambda: np.load(name)["arr_0"]},
        "load.safetensors": {
            "numpy": lambda: safetensors.numpy.load_file(name)["arr_0"],
            "torch": lambda: safetensors.torch.load_file(name)["arr_0"].clone(),
        },
        "load.idx": {"numpy": partial(load_idx, name)},
        "load.gz": {"numpy": partial(load_idx, name)},
        "load.csv": {"numpy": partial(np.loadtxt, name, delimiter=",", quotechar=quote)},
        "map.npy": {"numpy": lambda: touched(np.load(name, "c"))},
        "map.safetensors": {"torch": lambda: touched(safetensors.torch.load_file(name)["arr_0"])},
        "encode.npy": {"numpy": partial(encoded, np.save, values)},
        "encode.npz": {"numpy": partial(encoded, np.savez, values)},
        "encode.safetensors": {
            "numpy": lambda: np.frombuffer(safetensors.numpy.save({"arr_0": values}), "u1"),
            "torch": lambda: np.frombuffer(safetensors.torch.save({"arr_0": tensor}), "u1"),
        },
    }
    return works[verb + Path(name).suffix]
