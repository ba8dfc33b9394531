"""seeds.py FOLDER: writes a few valid files for each fuzz target into FOLDER/TARGET."""
import gzip
import io
import json
import pathlib
import struct
import sys

import numpy as np


def written(save, *arrays, **keywords):
    stream = io.BytesIO()
    save(stream, *arrays, **keywords)
    return stream.getvalue()


grid = np.arange(6).reshape(2, 3)
arrays = [grid.astype(">f4").T, grid > 2, np.array(1j), np.array(["a"]), np.zeros((0, 2), "u2")]
npy = [written(np.save, array) for array in arrays]
idx = [b"\0\0\x0b\2" + struct.pack(">II", 2, 3) + grid.astype(">i2").tobytes()]
header = json.dumps({
    "__metadata__": {"key": "value"},
    "a": {"dtype": "BF16", "shape": [2, 1], "data_offsets": [0, 4]},
    "b": {"dtype": "F8_E5M2", "shape": [], "data_offsets": [4, 5]},
}).encode()
csv = [b'Title\n\n"a";b;c\r\n1,5;"x\n""y""";NA\r\n1.234,5;z;-1e3\r\n', b"sep=|\n1|2.5\n3|?\n",
       b"# a,b\nx,1\ny,\"1,234\"\nTotal,inf\n", b"\xef\xbb\xbf\t0\t1\n0\t1 234\t0.1e-30\n"]
seeds = {
    "npy": npy,
    "npz": [written(np.savez, *arrays[:2]), written(np.savez_compressed, *arrays)],
    "safetensors": [struct.pack("<Q", len(header)) + header + b"12345"],
    "idx": idx,
    "gzip": [gzip.compress(content) for content in npy + idx],
    "csv": csv + [gzip.compress(csv[0])],
}
for target, contents in seeds.items():
    folder = pathlib.Path(sys.argv[1], target)
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(contents):
        (folder / f"seed-{number}").write_bytes(content)
