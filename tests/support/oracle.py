"""Seeded operands in awkward layouts, and the documented dtype rules restated on NumPy."""
import os
import unittest

import numpy as np
from binding import DTYPES, NUMPY, Context, Refusal

np.seterr(all="ignore")
INTEGERS, FLOATS, COMPLEXES = DTYPES[1:9], DTYPES[9:13], DTYPES[13:]
EXACT = DTYPES[:9]
# Significant bits, the exponent of the smallest normal number, and that of the first overflow.
FORMATS = {
    "f16": (11, -14, 16),
    "bf16": (8, -126, 128),
    "f32": (24, -126, 128),
    "f64": (53, -1022, 1024),
}
PART = {"c64": "f32", "c128": "f64"}
WIDE = np.longdouble
# Instrumented builds are several times slower, and take a share of the turns.
BREVITY = int(os.environ.get("TENSOR_TEST_BREVITY", 1))


def promote(a, b):
    low, high = sorted((a, b), key=DTYPES.index)
    if high in INTEGERS:
        common = np.promote_types(NUMPY[a], NUMPY[b])
        return next((name for name in INTEGERS if NUMPY[name] == common), None)
    return {("f16", "bf16"): "f32", ("f64", "c64"): "c128"}.get((low, high), high)


def inexact(dtype):
    return "f32" if dtype in EXACT else dtype


def total(dtype):
    return dtype if dtype not in EXACT else "u64" if dtype[0] == "u" else "i64"


def widened(values):
    return np.asarray(values).astype(np.clongdouble if np.iscomplexobj(values) else WIDE)


def unit(size, dtype):
    """The distance between neighbouring values of the dtype, at this size."""
    digits, lowest, _ = FORMATS[PART.get(dtype, dtype)]
    exponent = np.where(size == 0, lowest, np.frexp(size)[1] - 1)
    return np.ldexp(WIDE(1), np.maximum(exponent, lowest) - digits + 1)


def cast(values, dtype):
    """Correctly rounded, by arithmetic on long doubles, which hold every source exactly."""
    values = np.asarray(values)
    if dtype == "bool":
        return np.asarray(values != 0)
    if dtype in COMPLEXES:
        result = np.empty(values.shape, NUMPY[dtype])
        result.real, result.imag = cast(values.real, PART[dtype]), cast(values.imag, PART[dtype])
        return result
    if dtype in INTEGERS and values.dtype.kind in "biu":
        return values.astype(NUMPY[dtype])
    wide = widened(values.real)
    if dtype in INTEGERS:
        limits = np.iinfo(NUMPY[dtype])
        clipped = np.clip(np.where(np.isnan(wide), 0, wide), WIDE(limits.min), WIDE(limits.max))
        return np.asarray(np.trunc(clipped)).astype(NUMPY[dtype])
    step = unit(np.abs(wide), dtype)
    rounded = np.rint(wide / step) * step
    overflows = np.abs(rounded) >= np.ldexp(WIDE(1), FORMATS[dtype][2])
    return np.where(overflows, np.copysign(np.inf, wide), rounded).astype(NUMPY[dtype])


def every_half():
    """The values of all 65,536 bit patterns, by dtype."""
    bits = np.arange(1 << 16, dtype="u4")
    return {"f16": bits.astype("u2").view("f2"), "bf16": (bits << 16).view("f4")}


class Operand:
    """Values wrapped in place, under strides that are permuted, stepped, negative or zero."""

    def __init__(self, tn, rng, dtype, values, repeats=True):
        values = cast(values, dtype)
        stored = np.array(values.view("u4") >> np.uint32(16), "u2") if dtype == "bf16" else values
        view = self.memory = np.array(stored)
        if values.ndim and rng.random() < 0.7:
            order = rng.permutation(values.ndim)
            steps = rng.choice([1, 1, -1, 2, -3] if values.ndim < 5 else [1, -1], values.ndim)
            self.memory = np.zeros([values.shape[i] * abs(steps[i]) for i in order], stored.dtype)
            view = self.memory.transpose(np.argsort(order))
            view = view[tuple(slice(None, None, step) for step in steps)]
            view[...] = stored
            if repeats and rng.random() < 0.3:
                first = tuple(slice(1 if rng.random() < 0.5 else None) for _ in order)
                view, values = (np.broadcast_to(a[first], a.shape) for a in (view, values))
        self.dtype, self.values, self.view = dtype, values, view
        strides = [stride // view.itemsize for stride in view.strides]
        self.handle = tn.wrap(dtype, view.shape, strides, view.ctypes.data)


class Case(unittest.TestCase):
    def setUp(self):
        self.tn = Context()
        self.rng = np.random.default_rng(list(self.id().encode()))

    def rounds(self, count):
        """`count` turns at every instruction set, each in a scope of its own."""
        for _ in self.tn.levels():
            for turn in range(-(-count // BREVITY)):
                scope = self.tn.scope_begin()
                yield turn
                self.tn.scope_end(scope)

    def choose(self, items):
        return items[self.rng.integers(len(items))]

    def shape(self, least_rank=0, empty=True):
        rank = self.choose([r for r in (0, 1, 1, 2, 2, 2, 3, 3, 4, 6, 8) if r >= least_rank])
        sizes = {1: (1, 7, 17, 65, 1031, 2500), 2: (1, 2, 5, 16, 33, 67), 3: (1, 2, 3, 9, 19)}
        shape = [self.choose(sizes.get(rank, (1, 2, 3))) for _ in range(rank)]
        if empty and rank and self.rng.random() < 0.07:
            shape[self.rng.integers(rank)] = 0
        return tuple(shape)

    def values(self, dtype, shape, special=True):
        """Moderate values and, with `special`, some of the dtype's extremes, NaN and infinity."""
        rng = self.rng
        if dtype == "bool":
            return rng.random(shape) < 0.5
        if dtype in COMPLEXES:
            result = np.empty(shape, complex)
            result.real, result.imag = (self.values(PART[dtype], shape, special) for _ in range(2))
            return result
        rare = rng.random(shape) < (self.choose((0, 0.02, 0.3)) if special else 0)
        if dtype in INTEGERS:
            limits = np.iinfo(NUMPY[dtype])
            edges = np.array([limits.min, limits.max, limits.max - 1], NUMPY[dtype])
            anything = rng.integers(limits.min, limits.max, shape, NUMPY[dtype])
            extremes = np.where(rng.random(shape) < 0.5, rng.choice(edges, shape), anything)
            small = rng.integers(max(limits.min, -9), 10, shape).astype(NUMPY[dtype])
            return np.where(rare, extremes, small)
        digits, lowest, highest = FORMATS[dtype]
        edges = [
            0.0,
            -0.0,
            1,
            -1,
            0.5,
            2.5,
            np.inf,
            -np.inf,
            np.nan,
            2.0 ** (lowest - digits + 1),
            (2 - 2.0 ** (1 - digits)) * 2.0 ** (highest - 1),
        ]
        return np.where(rare, rng.choice(edges, shape), rng.normal(0, 2, shape))

    def operand(self, dtype, shape, special=True):
        return self.wrap(dtype, self.values(dtype, shape, special))

    def wrap(self, dtype, values, repeats=True):
        return Operand(self.tn, self.rng, dtype, values, repeats)

    def check(self, tensor, dtype, expected, allowed=None, label=""):
        """The dtype, the shape, and the values: exactly, or within `allowed` where finite."""
        found_dtype, found = self.tn.fetch(tensor)
        expected = np.asarray(expected)
        label = f"{label} on {self.tn.instruction_set().decode()}"
        self.assertEqual((found_dtype, found.shape), (dtype, expected.shape), label)
        rounded = cast(expected, dtype)
        good = (found == rounded) | (found != found) & (rounded != rounded)
        if allowed is not None:
            good |= np.isfinite(rounded) & (np.abs(widened(found) - widened(expected)) <= allowed)
        if not np.all(good):
            at = np.unravel_index(np.argmin(good), good.shape)
            self.fail(f"{label}: {found[at]!r} at {at} of {found.shape}, not {expected[at]!r}")

    def refused(self, status, function, *arguments):
        with self.assertRaises(Refusal) as caught:
            function(*arguments)
        self.assertEqual(caught.exception.status, status, caught.exception)
