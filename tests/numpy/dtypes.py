"""Casts, the promotion ladder, creation and printing, against NumPy."""
import ctypes
import tempfile
import unittest

import numpy as np
from binding import DTYPES, NUMPY, raw
from oracle import FLOATS, INTEGERS, Case, cast, every_half, promote, unit

LIBC = ctypes.CDLL("libc.so.6")
LIBC.fopen.restype = ctypes.c_void_p


class Dtypes(Case):
    def test_the_ladder(self):
        for a, first in enumerate(DTYPES):
            for b, second in enumerate(DTYPES):
                result = ctypes.c_int()
                status = raw("result_type")(a, b, ctypes.byref(result))
                self.assertEqual(None if status else DTYPES[result.value], promote(first, second))

    def compare_casts(self, x):
        for target in DTYPES:
            self.check(
                self.tn.cast(x, target),
                target,
                cast(x.values, target),
                label=f"{x.dtype} to {target}",
            )

    def test_every_cast(self):
        for _ in self.rounds(4):
            for source in DTYPES:
                self.compare_casts(self.operand(source, self.shape()))

    def test_casts_of_every_half(self):
        for _ in self.rounds(1):
            for dtype, values in every_half().items():
                self.compare_casts(self.wrap(dtype, values, False))

    def test_casts_of_long_runs_of_small_integers(self):
        for outlier in (0, -(2**31), 2**31, -(2**31) - 1, 2**32, 2**63 - 1, -(2**63)):
            for bits in (30, 31):
                values = self.rng.integers(-(2**bits), 2**bits, 700)
                values[self.rng.integers(640)] = outlier
                self.compare_casts(self.wrap("i64", values, False))

    def test_casts_of_long_runs_of_small_numbers(self):
        wholes = (0, 2**30, -(2**30) - 1, -(2**31), 2**31, -(2**31) - 1, 2**63 - 1, -(2**63))
        for dtype in ("i64", "f32", "f64"):
            for outlier in wholes + (() if dtype == "i64" else (np.nan, np.inf, -np.inf)):
                values = self.rng.uniform(-1, 1, 700) * 2 ** self.rng.uniform(0, 29.9, 700)
                values = values.astype(NUMPY[dtype])
                values[self.rng.integers(640)] = outlier
                self.compare_casts(self.wrap(dtype, values, False))

    def test_casts_next_to_ties_are_rounded_once(self):
        """Just off the middle of two narrow values, rounding twice goes the wrong way."""
        for _ in self.rounds(1):
            for digits in (8, 11, 24, 53):
                odd = self.rng.integers(1 << digits, 2 << digits, 500) | 1
                shifts = self.rng.integers(1, 63 - digits, odd.size)
                near = np.concatenate([(odd << shifts) + offset for offset in (-1, 0, 1)])
                self.compare_casts(self.wrap("i64", np.concatenate([near, -near]), False))
                self.compare_casts(self.wrap("u64", near.astype("u8") * np.uint64(2), False))
                self.compare_casts(self.wrap("i32", near[near < 2**31], False))
                for source, lowest in (("f32", -50), ("f64", -50), ("f64", -170)):
                    ties = cast(
                        np.ldexp(odd * 1.0, self.rng.integers(lowest, 10, odd.size)), source
                    )
                    around = [np.nextafter(ties, NUMPY[source].type(to)) for to in (0, np.inf)]
                    self.compare_casts(self.wrap(source, np.concatenate([ties, *around]), False))
            limits = np.ldexp(1.0, [7, 8, 15, 16, 31, 32, 63, 64])
            edges = np.concatenate(
                [limits, limits - 1, limits - 0.5, np.nextafter(limits, 0), [65519.9, 65520]]
            )
            for source in ("f32", "f64"):
                self.compare_casts(
                    self.wrap(source, np.concatenate([edges, -edges, -edges - 1]), False)
                )

    def test_creation(self):
        tn = self.tn
        for dtype in DTYPES:
            for _ in self.rounds(3):
                shape = self.shape()
                self.check(tn.zeros(dtype, shape), dtype, np.zeros(shape))
                self.check(tn.ones(dtype, shape), dtype, np.ones(shape))
                self.check(tn.full(dtype, shape, -300.7), dtype, np.full(shape, -300.7))
                self.check(tn.full_like(self.operand(dtype, shape), 3), dtype, np.full(shape, 3))
                rows, columns = self.rng.integers(0, 20, 2)
                self.check(tn.eye(dtype, rows, columns), dtype, np.eye(rows, columns))
                labels = self.wrap(self.choose(INTEGERS), self.rng.integers(0, 5, shape[:7]))
                self.check(tn.one_hot(labels, 5, dtype), dtype, np.eye(5)[labels.values])
            for bounds in ((0, 5, 1), (3, 700, 2), (9, 2, -0.75), (4, 4, 1), (5, 1, 1)):
                self.check(tn.arange(dtype, *bounds), dtype, np.arange(*map(float, bounds)))
            for bounds in ((0, 1, 5), (100, 0.3, 777), (2, 9, 1), (2, 9, 0), (-7.5, 3, 9)):
                expected = np.linspace(*bounds)
                self.check(
                    tn.linspace(dtype, *bounds),
                    dtype,
                    np.floor(expected) if dtype in INTEGERS else expected,
                )

    def test_uniform_draws_stay_in_range_in_every_dtype(self):
        for dtype in FLOATS:
            high = float(1 + 3 * unit(1.0, dtype))
            for low, top in ((0, 1), (1, high), (-0.1, 0.1)):
                values = self.tn.fetch(self.tn.uniform(dtype, (50_000,), low, top))[1].astype(float)
                self.assertTrue(low <= values.min() < values.max() < top, dtype)

    def printed(self, x):
        with tempfile.NamedTemporaryFile("r") as file:
            stream = ctypes.c_void_p(LIBC.fopen(file.name.encode(), b"w"))
            raw("fprint")(stream, x.handle)
            LIBC.fclose(stream)
            return file.read()

    def test_printing(self):
        for _ in self.rounds(150):
            dtype = self.choose([d for d in DTYPES if d not in ("f16", "bf16")])
            values = self.values(dtype, self.shape())
            if NUMPY[dtype].kind in "fc" and self.rng.random() < 0.6:
                values = np.round(values, self.rng.integers(0, 4))
            x = self.wrap(dtype, values)
            self.assertEqual(self.printed(x), np.array2string(x.values) + "\n")


if __name__ == "__main__":
    unittest.main()
