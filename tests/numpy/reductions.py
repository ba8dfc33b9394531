"""Reductions and the other ops along axes, against NumPy in extended precision."""
import ctypes
import itertools
import unittest

import numpy as np
from binding import DTYPES, NUMPY, Tensor, axes
from oracle import COMPLEXES, EXACT, PART, Case, inexact, total, unit, widened

LARGE = [(70_001,), (40_000, 3), (3, 40_000), (700, 300), (5, 300, 130), (300, 2, 300)]


def working(dtype):
    return "f32" if "f16" in dtype else dtype


def slack(expected, scale, dtype, units):
    """The last rounding, and so many units of the working precision at this scale."""
    return unit(np.abs(expected), dtype) + units * unit(np.nan_to_num(scale), working(dtype))


def log_sum_exp(x, axis, keepdims):
    peak = np.max(x, axis, keepdims=True, initial=-np.inf)
    peak = np.where(np.isfinite(peak), peak, 0)
    result = np.log(np.sum(np.exp(x - peak), axis, keepdims=True)) + peak
    return result if keepdims else np.squeeze(result, axis)


class Reductions(Case):
    def cases(self, count, least_rank=0):
        for turn in self.rounds(count):
            dtype = self.choose(DTYPES)
            shape = self.choose(LARGE) if turn % 25 == 0 else self.shape(least_rank)
            values = self.values(dtype, shape, dtype not in COMPLEXES)
            if dtype not in EXACT:
                # Next to the largest value, whether a sum overflows depends on its order.
                values = np.where(np.isfinite(values) & (np.abs(values) > 1e4), 1, values)
            x = self.wrap(dtype, values)
            rank = len(shape)
            some = tuple(
                int(a) - rank * self.choose((0, 1))
                for a in self.rng.permutation(rank)[: self.rng.integers(rank + 1)]
            )
            which, keepdims = self.choose((None, some, some)), self.choose((False, True))
            yield x, axes(which, keepdims), {"axis": which, "keepdims": keepdims}

    def test_sum_and_mean(self):
        for x, along, options in self.cases(300):
            wide = widened(x.values)
            for name, dtype in (("sum", total(x.dtype)), ("mean", inexact(x.dtype))):
                result = getattr(self.tn, name)(x, along)
                if dtype in EXACT:
                    self.check(result, dtype, np.sum(x.values, dtype=NUMPY[dtype], **options))
                    continue
                expected, scale = (getattr(np, name)(v, **options) for v in (wide, np.abs(wide)))
                self.check(
                    result, dtype, expected, slack(expected, scale, dtype, 12), (name, x.dtype)
                )

    def test_sums_of_halves_count_each_element_once(self):
        for _ in self.rounds(1):
            for dtype in ("f16", "bf16"):
                for length in (*range(1, 140), 1023, 2049, 32_768 + 5, 65_536 + 77):
                    # The values cancel but for the last, so even bf16 shows one too many or few.
                    values = self.rng.integers(1, 4, (2, length))
                    values[:, 1::2] = -values[:, : length - 1 : 2]
                    x = self.tn.copy(self.wrap(dtype, values, False))
                    self.check(self.tn.sum(x, axes((1,), False)), dtype, values.sum(1))

    def test_long_lines_count_each_element_once(self):
        """They are read from all four quarters at once, with a few elements left over."""
        for _ in self.rounds(1):
            for dtype in ("f32", "f64", "i64", "i32", "u8"):
                for length in (4095, 4096, 4131, 8191, 8192, 8255, 20_003, 32_768):
                    cuts = np.arange(5) * (length // 64 * 16)
                    places = np.unique(np.clip([*cuts, *(cuts - 1), length - 1], 0, length - 1))
                    values = self.rng.integers(1, 100, (len(places), length))
                    values[np.arange(len(places)), places] = 101
                    x, along = self.tn.copy(self.wrap(dtype, values, False)), axes((1,), False)
                    self.check(self.tn.sum(x, along), total(dtype), values.sum(1))
                    self.check(self.tn.max(x, along), dtype, values.max(1))

    def test_even_chunks_count_each_element_once(self):
        """An array that threads may share is cut in halves, with a few rows or elements over."""
        shapes = (49_151,), (49_279,), (131_201,), (15, 3301), (17, 2900), (251, 200), (1027, 50)
        for _ in self.rounds(1):
            for dtype, shape in itertools.product(("f32", "f64", "i32"), shapes):
                values = self.rng.integers(1, 100, shape)
                values[-1] = 101
                x, along = self.tn.copy(self.wrap(dtype, values, False)), axes((0,), False)
                self.check(self.tn.sum(x, along), total(dtype), values.sum(0))
                self.check(self.tn.max(x, along), dtype, values.max(0))
                mean = values.mean(0)
                self.check(self.tn.mean(x, along), inexact(dtype), mean, unit(mean, inexact(dtype)))

    def test_prod(self):
        for x, along, options in self.cases(150):
            if x.dtype in EXACT:
                dtype = total(x.dtype)
                self.check(
                    self.tn.prod(x, along), dtype, np.prod(x.values, dtype=NUMPY[dtype], **options)
                )
            elif x.values.size < 3000:
                x = self.wrap(x.dtype, 1 + x.values / 1000)
                expected = np.prod(widened(x.values), **options)
                self.check(
                    self.tn.prod(x, along),
                    x.dtype,
                    expected,
                    slack(expected, np.abs(expected), x.dtype, x.values.size),
                )

    def test_extremes_and_truth(self):
        for x, along, options in self.cases(250):
            for name in ("any", "all"):
                self.check(
                    getattr(self.tn, name)(x, along), "bool", getattr(np, name)(x.values, **options)
                )
            for name in ("max", "min"):
                if x.dtype in COMPLEXES:
                    self.refused("dtype", getattr(self.tn, name), x, along)
                    continue
                try:
                    expected = getattr(np, name)(x.values, **options)
                except ValueError:
                    self.refused("shape", getattr(self.tn, name), x, along)
                    continue
                self.check(getattr(self.tn, name)(x, along), x.dtype, expected, label=name)

    def test_var_std_and_logsumexp(self):
        for x, along, options in self.cases(200):
            dtype = PART.get(x.dtype, inexact(x.dtype))
            wide = widened(x.values)
            if x.dtype in ("i64", "u64") and np.any(np.abs(wide) > 2**53):
                continue
            correction = self.choose((0, 1))
            size = np.sqrt(np.mean(np.abs(wide) ** 2, **options))
            for name, power in (("var", 2), ("std", 1)):
                expected = getattr(np, name)(wide, ddof=correction, **options)
                allowed = (
                    slack(expected, expected, dtype, 16)
                    + (16 * unit(size, working(dtype))) ** power
                )
                self.check(
                    getattr(self.tn, name)(x, along, correction), dtype, expected, allowed, name
                )
            if x.dtype not in COMPLEXES:
                expected = log_sum_exp(wide, **options)
                self.check(
                    self.tn.logsumexp(x, along),
                    dtype,
                    expected,
                    slack(expected, 1 + np.abs(expected), dtype, 12),
                    "logsumexp",
                )

    def lines(self, count):
        for x, _, _ in self.cases(count, 1):
            yield x, int(self.rng.integers(-x.values.ndim, x.values.ndim))

    def test_cumsum(self):
        for x, axis in self.lines(150):
            dtype = total(x.dtype)
            if dtype in EXACT:
                self.check(self.tn.cumsum(x, axis), dtype, np.cumsum(x.values, axis, NUMPY[dtype]))
                continue
            expected = np.cumsum(widened(x.values), axis)
            drift = x.values.shape[axis] * unit(np.cumsum(np.abs(widened(x.values)), axis), "f64")
            self.check(
                self.tn.cumsum(x, axis), dtype, expected, unit(np.abs(expected), dtype) + drift
            )

    def test_cumsum_down_dense_columns(self):
        """Small whole numbers, whose totals are exact."""
        shapes = (900, 3), (70, 1024), (40, 2100), (3, 33, 531), (90, 30, 20)
        for _ in self.rounds(1):
            for dtype, shape in itertools.product(("f32", "f64", "i64", "c64"), shapes):
                values = self.rng.integers(-9, 9, shape).astype(NUMPY[dtype])
                x, axis = self.tn.copy(self.wrap(dtype, values, False)), len(shape) - 2
                self.check(self.tn.cumsum(x, axis), dtype, np.cumsum(values, axis))
                upwards = self.tn.cumsum(self.tn.flip(x, axes((axis,))), axis)
                self.check(upwards, dtype, np.cumsum(np.flip(values, axis), axis))

    def abreast(self):
        """Lines side by side, in more than one strip, stretch, band and part."""
        for dtype in ("f32", "f64", "i16", "f16", "bf16"):
            for shape in ((2, 16), (70, 1100), (3, 33, 531), (2000, 19)):
                yield self.operand(dtype, shape), len(shape) - 2
                values = self.rng.normal(0, 9, shape).astype(NUMPY[dtype])
                yield self.wrap(dtype, values, False), len(shape) - 2

    def masked(self):
        """Masks that cover whole bands of rows, and columns that have no answer."""
        for _ in self.rounds(1):
            for dtype in ("f32", "f64"):
                values = self.rng.normal(0, 9, (2, 700, 100)).astype(NUMPY[dtype])
                values[:, :400, :50] = values[:, 1:, 50] = values[:, :, 51] = -np.inf
                values[0, 3, 52], values[1, 600, 53], values[0, 5, 7] = np.inf, np.nan, np.nan
                values[:, :, 54] = np.finfo(values.dtype).min
                x = self.wrap(dtype, values, False)
                x.handle = self.tn.copy(x.handle)
                yield x, 1

    def test_softmax(self):
        for x, axis in itertools.chain(self.lines(200), self.abreast(), self.masked()):
            if x.dtype in COMPLEXES:
                self.refused("dtype", self.tn.softmax, x, axis)
                continue
            dtype = inexact(x.dtype)
            wide = widened(x.values.astype(NUMPY[dtype]))
            shifted = wide - np.max(wide, axis, keepdims=True, initial=-np.inf)
            logs = shifted - np.log(np.sum(np.exp(shifted), axis, keepdims=True))
            self.check(
                self.tn.log_softmax(x, axis),
                dtype,
                logs,
                slack(logs, 1 + np.abs(logs), dtype, 8),
                "log_softmax",
            )
            shares = np.exp(logs)
            self.check(
                self.tn.softmax(x, axis),
                dtype,
                shares,
                slack(shares, shares * (2 - logs), dtype, 8),
                "softmax",
            )

    def test_order(self):
        for x, axis in self.lines(200):
            tn, values = self.tn, x.values
            if x.dtype in COMPLEXES:
                self.refused("dtype", tn.sort, x, axis, False)
                continue
            length = values.shape[axis]
            for name in ("argmax", "argmin"):
                if length:
                    self.check(getattr(tn, name)(x, axis), "i64", getattr(np, name)(values, axis))
                else:
                    self.refused("shape", getattr(tn, name), x, axis)
            for descending in (False, True):
                order = np.argsort(np.flip(values, axis) if descending else values, axis, "stable")
                order = length - 1 - np.flip(order, axis) if descending else order
                self.check(tn.argsort(x, axis, descending), "i64", order)
                self.check(
                    tn.sort(x, axis, descending), x.dtype, np.take_along_axis(values, order, axis)
                )
                k = min(self.choose((0, 1, 5, 70)), length)
                best, places = Tensor(), Tensor()
                tn.top_k(x, k, axis, descending, ctypes.byref(best), ctypes.byref(places))
                order = np.take(order, np.arange(k), axis)
                self.check(places, "i64", order)
                self.check(best, x.dtype, np.take_along_axis(values, order, axis))

    def test_integers_are_ranked_by_the_bits_that_they_use(self):
        for _ in self.rounds(1):
            for bits, length in itertools.product((1, 8, 16, 32, 47), (40, 300, 5000)):
                for span in 2**bits - 1, 2**bits:
                    values = self.rng.integers(0, span, length, endpoint=True)
                    values[[7, 3]] = 0, span
                    values -= span // 2
                    x = self.wrap("i32" if bits < 32 else "i64", values, False)
                    for sign in 1, -1:
                        order = np.argsort(sign * values, kind="stable")
                        self.check(self.tn.argsort(x, 0, sign < 0), "i64", order)
            for edge, sign in itertools.product((2**24, 2**53), (1, -1)):
                for values in sign * (edge - 40 + np.arange(40)), sign * (edge + np.arange(-9, 9)):
                    x = self.wrap("i64", self.rng.permutation(values), False)
                    self.check(self.tn.sort(x, 0, False), "i64", np.sort(values))

    def test_the_first_extreme_of_lines_of_any_length(self):
        for _ in self.rounds(150):
            dtype = self.choose(("f32", "f64", "u8", "i32", "i64", "u64"))
            length = self.choose((224, 256, 512, 896, 1024, 2048, 57344, 65536, 150000))
            length += self.choose((-1, 0, 1, 37))
            values = self.rng.integers(1, 200, (70 if length < 300 else 3, length))
            values = values.astype(NUMPY[dtype])
            for row in values:
                for extreme in 0, 255, 0 if dtype in EXACT or self.rng.random() < 0.7 else np.nan:
                    places = self.choose((0, length - 1, self.rng.integers(length, size=3)))
                    row[places] = extreme
            x = self.wrap(dtype, values, False)
            self.check(self.tn.argmax(x, 1), "i64", values.argmax(1))
            self.check(self.tn.argmin(x, 1), "i64", values.argmin(1))

    def test_long_lines_are_sorted_whatever_their_pattern(self):
        for _ in self.rounds(2):
            for dtype, length in itertools.product(("f32", "f64"), (257, 520, 1031, 70001)):
                ramp = np.arange(length)
                limits = np.finfo(NUMPY[dtype])
                edges = [np.nan, np.inf, -np.inf, limits.max, limits.min, 0.0, -0.0, limits.tiny]
                lines = [ramp, -ramp, abs(ramp - length // 2), ramp % 3, ramp > 9, 0 * ramp]
                lines += [self.rng.normal(size=length), self.rng.choice(edges, length)]
                lines += [np.where(ramp % 50, edge, ramp) for edge in edges]
                values = np.array(lines, NUMPY[dtype])
                x = self.wrap(dtype, values, False)
                self.check(self.tn.sort(x, 1, False), dtype, np.sort(values))
                self.check(self.tn.sort(x, 1, True), dtype, np.sort(values)[:, ::-1])
                self.check(self.tn.argsort(x, 1, False), "i64", np.argsort(values, kind="stable"))
                for line in values:
                    alone = self.wrap(dtype, line, False)
                    self.check(self.tn.sort(alone, 0, False), dtype, np.sort(line))

    def test_the_first_few_of_long_lines(self):
        for _ in self.rounds(40):
            dtype = self.choose(("f32", "f64", "i32", "u64", "f16"))
            values = self.rng.integers(0, self.choose((3, 2000)), (3, 1700 + self.rng.integers(64)))
            values = values.astype(NUMPY[dtype])
            values[0, self.rng.integers(1700, size=2)] = 0 if dtype in EXACT else np.nan
            values[1, -1] = self.choose((0, 2001))
            k, largest, places = self.choose((1, 5, 16)), self.choose((False, True)), Tensor()
            x = self.wrap(dtype, values, False)
            self.tn.top_k(x, k, 1, largest, None, ctypes.byref(places))
            keys = np.nan_to_num(values.astype(float), nan=np.inf) * (-1 if largest else 1)
            self.check(places, "i64", np.argsort(keys, 1, "stable")[:, :k])

    def test_cross_entropy(self):
        for _ in self.rounds(100):
            dtype = self.choose(("f16", "bf16", "f32", "f64"))
            shape = self.shape(1, empty=False)
            axis = min(1, len(shape) - 1)
            x = self.operand(dtype, shape, False)
            labels = self.wrap(
                "i32", self.rng.integers(0, shape[axis], shape[:axis] + shape[axis + 1 :])
            )
            wide = widened(x.values)
            logs = wide - log_sum_exp(wide, axis, True)
            expected = -np.mean(np.take_along_axis(logs, np.expand_dims(labels.values, axis), axis))
            self.check(
                self.tn.cross_entropy(x, labels),
                dtype,
                expected,
                slack(expected, 1 + expected, dtype, 8),
            )


if __name__ == "__main__":
    unittest.main(warnings="ignore")
