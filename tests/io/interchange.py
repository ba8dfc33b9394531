"""interchange.py LIBRARY: files and DLPack, both ways, against NumPy and, if it is installed, the
safetensors package. Without it, a reader written here from the format's description stands in."""
import ctypes as C
import gzip
import io
import json
import pathlib
import sys
import tempfile
import unittest
import zlib

import binding
import numpy as np
from binding import DTYPES, NUMPY, Refusal, tensors

try:
    import safetensors.numpy
except ImportError:
    safetensors = None

binding.LIBRARY = C.CDLL(sys.argv.pop(1))
PLAIN = [name for name in DTYPES if name != "bf16"]


def read_safetensors(path):
    if safetensors:
        return safetensors.numpy.load_file(path)
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    return {name: np.frombuffer(content[start:][slice(*entry["data_offsets"])],
                                NUMPY[entry["dtype"].lower()]).reshape(entry["shape"])
            for name, entry in json.loads(content[8:start]).items() if name != "__metadata__"}


class Files(unittest.TestCase):
    def setUp(self):
        self.tn = binding.Context()
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)

    def load(self, path, name=None):
        return self.tn.fetch(self.tn.load(bytes(path), name and name.encode()))[1]

    def same(self, actual, expected):
        self.assertEqual(actual.dtype, expected.dtype.newbyteorder("="))
        self.assertEqual(actual.shape, expected.shape)
        np.testing.assert_array_equal(actual, expected)


def arrays():
    rng = np.random.default_rng(0)
    for dtype in PLAIN:
        for shape in [(), (0, 3), (5,), (2, 3, 4)]:
            values = rng.normal(0, 50, shape) + (1j * rng.random(shape) if dtype[0] == "c" else 0)
            values = values > 0 if dtype == "bool" else abs(values) if dtype[0] == "u" else values
            yield f"{dtype} ü{shape}", dtype, np.array(values).astype(NUMPY[dtype])


def npy_bytes(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def gzip_with_every_field(content):
    """Its header has an extra field, a name, a comment and a checksum of its own."""
    header = b"\x1f\x8b\x08\x1e" + bytes(6) + b"\x04\0AB\0\0" + b"name\0" + b"comment\0"
    checksum = (zlib.crc32(header) & 0xFFFF).to_bytes(2, "little")
    return header + checksum + gzip.compress(content)[10:]


class Compressed(Files):
    values = np.random.default_rng(2).integers(0, 16, 200_000).astype("u1")

    def load_bytes(self, content):
        (self.folder / "a").write_bytes(content)
        return self.load(self.folder / "a")

    def test_the_parts_of_a_gzip_file_may_meet_anywhere(self):
        content = npy_bytes(self.values)
        # The first part is stored, so the second's header slides over the end of the first read.
        for cut in range(1024 - 70, 1024):
            parts = gzip.compress(content[:cut], 0) + gzip_with_every_field(content[cut:])
            self.assertEqual(gzip.decompress(parts), content)
            self.same(self.load_bytes(parts + gzip.compress(b"")), self.values)

    def test_a_flipped_bit_is_refused_or_harmless(self):
        values = self.values[:600]
        archive = io.BytesIO()
        np.savez_compressed(archive, values)
        for content in gzip.compress(npy_bytes(values)), archive.getvalue():
            refused = 0
            for place in range(len(content)):
                damaged = bytearray(content)
                damaged[place] ^= 1 << place % 8
                try:
                    self.same(self.load_bytes(damaged), values)
                except Refusal:
                    refused += 1
            self.assertGreater(refused, len(content) / 2)


class Interchange(Files):
    def save(self, file, items):
        names = (C.c_char_p * len(items))(*[name.encode() for name, _, _ in items])
        handles = [self.tn.wrap(dtype, a.shape, None, a.ctypes.data) for _, dtype, a in items]
        self.tn.save(bytes(self.folder / file), names, tensors(handles), len(items))
        return self.folder / file

    def test_we_read_numpy(self):
        path = self.folder / "a.npy"
        for number, (_, _, array) in enumerate(arrays()):
            for order in "<C", "<F", ">C", ">F":
                stored = array.astype(array.dtype.newbyteorder(order[0]), order=order[1])
                with (gzip.open if number % 5 == 0 else open)(path, "wb") as stream:
                    np.lib.format.write_array(stream, stored, (1 + number % 3, 0))
                self.same(self.load(path), array)

    def test_we_read_archives(self):
        named = {name: array for name, _, array in arrays()}
        path = self.folder / "a.npz"
        for save in np.savez, np.savez_compressed:
            save(path, words=np.array(["a"]), **named)
            for name, array in named.items():
                self.same(self.load(path, name), array)
            self.assertRaisesRegex(Refusal, "words.*unsupported dtype", self.load, path, "words")
        if safetensors:
            named = {name: array for name, array in named.items() if array.dtype != "c16"}
            safetensors.numpy.save_file(named, path)
            for name, array in named.items():
                self.same(self.load(path, name), array)

    def test_they_read_ours(self):
        items = list(arrays())
        narrow = [item for item in items if item[1] != "c128"]
        theirs = read_safetensors(self.save("a.safetensors", narrow))
        for name, _, array in narrow:
            self.same(theirs[name], array)
        with np.load(self.save("a.npz", items)) as archive:
            for item in items:
                self.same(archive[item[0]], item[2])
                self.same(np.load(self.save("a.npy", [item])), item[2])

    def test_csv_matches_loadtxt(self):
        values = np.random.default_rng(1).normal(size=(3000, 7))
        for name, header in ("a.csv", ""), ("a.csv.gz", "a,b,c,d,e,f,g"):
            path = self.folder / name
            np.savetxt(path, values, delimiter=",", header=header)
            self.same(self.tn.fetch(self.tn.load_csv(bytes(path), None))[1], values)
        path.write_text("a,b\n1,x\n")
        self.assertRaisesRegex(Refusal, "line 2.*is text", self.tn.load_csv, bytes(path), None)

    def test_dlpack_shares_memory_with_numpy(self):
        api = C.pythonapi
        api.PyCapsule_GetPointer.restype, api.PyCapsule_New.restype = C.c_void_p, C.py_object
        for dtype in PLAIN[1:]:
            array = np.arange(12).astype(NUMPY[dtype]).reshape(3, 4).T[::2]
            capsule = C.py_object(array.__dlpack__())
            tensor = self.tn.from_dlpack(api.PyCapsule_GetPointer(capsule, b"dltensor"))
            api.PyCapsule_SetName(capsule, b"used_dltensor")
            self.same(self.tn.fetch(tensor)[1], array)
            ours = api.PyCapsule_New(C.c_void_p(self.tn.to_dlpack(tensor)), b"dltensor", None)
            back = np.from_dlpack(type("Lent", (), {"__dlpack__": lambda _, **__: ours})())
            self.same(back, array)
            self.assertEqual(back.ctypes.data, array.ctypes.data)


if __name__ == "__main__":
    unittest.main()
