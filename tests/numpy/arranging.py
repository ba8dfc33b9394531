"""Views, broadcasting, indexing and joining, against NumPy."""
import ctypes
import functools
import itertools
import unittest

import numpy as np
from binding import DTYPES, NUMPY, Refusal, Tensor, axes, tensors
from oracle import EXACT, INTEGERS, Case, cast, promote, unit, widened

END = 2**63 - 1


def self_added(x, key):
    """Exact in any order, for small whole numbers."""
    total = x.values.copy()
    np.add.at(total, key, x.values)
    return total


class Arranging(Case):
    def cases(self, count, least_rank=1):
        for turn in self.rounds(count):
            shape = (523, 301) if turn % 40 == 0 else self.shape(least_rank)
            axis = int(self.rng.integers(-len(shape), len(shape))) if shape else None
            yield self.operand(self.choose(DTYPES), shape), axis

    def test_slices(self):
        for x, axis in self.cases(200):
            length = x.values.shape[axis]
            start, stop = (int(i) for i in self.rng.integers(-length - 3, length + 3, 2))
            stop, step = self.choose((stop, None)), self.choose((1, 2, 7, -1, -3, END, -END - 1))
            expected = np.take(x.values, np.array(range(length)[start:stop:step], int), axis)
            self.check(
                self.tn.slice(x, axis, start, END if stop is None else stop, step),
                x.dtype,
                expected,
            )
            if -length <= start < length:
                self.check(self.tn.select(x, axis, start), x.dtype, np.take(x.values, start, axis))
            else:
                self.refused("argument", self.tn.select, x, axis, start)
            cuts = np.sort(self.rng.integers(0, length + 1, 2))
            parts = (Tensor * 3)()
            self.tn.split(x, axis, np.diff([0, *cuts, length]), 3, parts)
            for part, piece in zip(parts, np.split(x.values, cuts, axis)):
                self.check(part, x.dtype, piece)

    def test_axis_views(self):
        for x, axis in self.cases(150):
            tn, values = self.tn, x.values
            order = [int(i) for i in self.rng.permutation(values.ndim)]
            self.check(tn.permute(x, axes(order)), x.dtype, values.transpose(order))
            self.check(tn.permute(x, axes(None)), x.dtype, values.T)
            self.check(tn.transpose(x, axis, order[0]), x.dtype, values.swapaxes(axis, order[0]))
            self.check(tn.moveaxis(x, axis, order[0]), x.dtype, np.moveaxis(values, axis, order[0]))
            self.check(tn.flip(x, axes(order[:2])), x.dtype, np.flip(values, order[:2]))
            self.check(tn.squeeze(x, axes(None)), x.dtype, values.squeeze())
            if values.ndim < 8:
                self.check(tn.unsqueeze(x, axis), x.dtype, np.expand_dims(values, axis))

    def test_reshape_is_a_view_exactly_when_numpy_makes_one(self):
        for _ in self.rounds(400):
            factors = self.rng.permutation([2, 2, 3, 1, 5, 1])
            old, new = (
                [
                    int(np.prod(part))
                    for part in np.split(
                        order, np.sort(self.rng.integers(0, 7, self.rng.integers(4)))
                    )
                ]
                for order in (factors, self.choose((factors, factors, factors[::-1])))
            )
            x = self.wrap("i16", np.arange(60).reshape(old), False)
            result = self.tn.reshape(x, [-1] + new[1:])
            self.check(result, "i16", x.values.reshape(new))
            try:
                self.tn.assign(result, self.tn.zeros("i16", new))
                viewed = True
            except Refusal:
                viewed = False
            self.assertEqual(viewed, np.shares_memory(x.view.reshape(new), x.memory))

    def test_many_copies_of_a_short_row(self):
        for _ in self.rounds(12):
            shape = self.choose((700, 2049)), self.choose((9, 56, 129))
            row = self.wrap(self.choose(DTYPES), self.rng.integers(0, 100, shape[1]), False)
            copies = self.tn.broadcast_to(self.tn.copy(row), shape)
            self.check(copies, row.dtype, np.broadcast_to(row.values, shape))

    def test_transposing_into_rows_that_crowd_the_caches(self):
        tn = self.tn
        for _ in self.rounds(6):
            dtype = self.choose(("f32", "f64", "i32"))
            rows, columns = map(int, self.rng.integers(9, 100, 2))
            values = self.rng.integers(1, 1000, (columns, rows))
            source = tn.transpose(tn.copy(self.wrap(dtype, values, False)), 0, 1)
            target = tn.zeros(dtype, (rows, 256))
            tn.assign(tn.slice(target, 1, 3, 3 + columns, 1), source)
            self.check(target, dtype, np.pad(values.T, ((0, 0), (3, 253 - columns))))

    def test_broadcasting(self):
        for x, _ in self.cases(200, 0):
            shape = x.values.shape
            small = [self.choose((1, n)) for n in shape[self.rng.integers(len(shape) + 1) :]]
            y = self.operand(self.choose(DTYPES), tuple(small))
            for function in (self.tn.broadcast_to, self.tn.expand):
                self.check(function(y, shape), y.dtype, np.broadcast_to(y.values, shape))
            x = self.operand(x.dtype, tuple(self.choose((1, n)) for n in shape))
            wide = Tensor(), Tensor()
            self.tn.broadcast_with(x, y, *map(ctypes.byref, wide))
            for result, source, expected in zip(
                wide, (x, y), np.broadcast_arrays(x.values, y.values)
            ):
                self.check(result, source.dtype, expected)

    def indices(self, length, shape):
        dtype = self.choose(INTEGERS)
        reach = min(length, 127 if dtype[1:] == "8" else length)
        return self.wrap(dtype, self.rng.integers(-reach if dtype[0] == "i" else 0, reach, shape))

    def check_added(self, function, x, indices, axis, key):
        x = self.operand(x.dtype, x.values.shape, x.dtype in EXACT)
        values = self.operand(x.dtype, x.values[key].shape, x.dtype in EXACT)
        expected = x.values.copy() if x.dtype in EXACT else widened(x.values)
        np.add.at(expected, key, values.values)
        allowed = (
            None
            if x.dtype in EXACT
            else unit(np.abs(expected), x.dtype)
            + 8 * unit(np.abs(expected) + 20.0, "f32" if "f16" in x.dtype else x.dtype)
        )
        self.check(function(x, indices, values, axis), x.dtype, expected, allowed)

    def test_take_and_index_add(self):
        for x, axis in self.cases(200):
            length = x.values.shape[axis]
            shape = self.choose([(), (5,), (0,), (2, 3)][: 3 if x.values.ndim == 8 else 4])
            if length == 0:
                self.refused("argument", self.tn.take, x, self.wrap("i64", [0]), axis)
                continue
            indices = self.indices(length, shape)
            key = (slice(None),) * (axis % x.values.ndim) + (indices.values.astype(int),)
            self.check(self.tn.take(x, indices, axis), x.dtype, x.values[key])
            self.check_added(self.tn.index_add, x, indices, axis, key)

    def test_take_along_axis_and_scatter_add(self):
        for x, axis in self.cases(200):
            shape = list(x.values.shape)
            length, shape[axis] = shape[axis], self.choose((0, 1, 4))
            if length:
                indices = self.indices(length, shape)
                key = list(np.indices(shape))
                key[axis] = indices.values.astype(int)
                self.check(self.tn.take_along_axis(x, indices, axis), x.dtype, x.values[tuple(key)])
                self.check_added(self.tn.scatter_add, x, indices, axis, tuple(key))

    def test_tall_tables_of_short_rows(self):
        """A row travels as one element, or the rows are taken a column at a time."""
        for _ in self.rounds(1):
            for dtype, width in itertools.product(("u8", "f32", "f64"), (2, 3, 4, 8, 15, 40)):
                rows = self.choose((300, 20_001))
                x = self.wrap(dtype, self.rng.integers(0, 9, (rows, width)), False)
                x.handle = self.tn.copy(x.handle)
                for axis in 0, 1:
                    length = x.values.shape[axis]
                    indices = self.indices(length, (length,))
                    key = (slice(None),) * axis + (indices.values.astype(int),)
                    self.check(self.tn.take(x, indices, axis), dtype, x.values[key])
                    self.check(self.tn.index_add(x, indices, x, axis), dtype, self_added(x, key))
                    flipped = self.tn.copy(self.tn.flip(x, axes((axis,))))
                    self.check(flipped, dtype, np.flip(x.values, axis))
                indices = self.indices(width, (rows, width))
                key = np.indices((rows, width))[0], indices.values.astype(int)
                self.check(self.tn.take_along_axis(x, indices, 1), dtype, x.values[key])
                self.check(self.tn.scatter_add(x, indices, x, 1), dtype, self_added(x, key))
                late = np.append(np.zeros(rows - 1), rows)
                self.refused("argument", self.tn.take, x, self.wrap("i64", late, False), 0)
                late = self.wrap("i64", late[:, None] * np.ones(width), False)
                self.refused("argument", self.tn.take_along_axis, x, late, 1)

    def test_rows_of_every_short_length_are_taken_whole(self):
        for width in self.rounds(70):
            values = self.rng.integers(0, 256, (9, width + 1)).astype("u1")
            places = self.rng.integers(-9, 9, 20)
            x = self.tn.copy(self.wrap("u8", values, False))
            self.check(self.tn.take(x, self.wrap("i64", places, False), 0), "u8", values[places])

    def test_concat_and_stack(self):
        for x, axis in self.cases(150):
            for name, join in (("concat", np.concatenate), ("stack", np.stack))[
                : 9 - x.values.ndim
            ]:
                shape = list(x.values.shape)
                if name == "concat":
                    shape[axis] = self.choose((0, 1, 6))
                parts = [x, self.operand(self.choose(DTYPES), tuple(shape)), x][
                    : self.choose((1, 2, 3))
                ]
                dtype = functools.reduce(promote, [part.dtype for part in parts[:2]])
                arguments = tensors(parts), len(parts), axis
                if dtype is None:
                    self.refused("dtype", getattr(self.tn, name), *arguments)
                else:
                    self.check(
                        getattr(self.tn, name)(*arguments),
                        dtype,
                        join([cast(part.values, dtype) for part in parts], axis),
                    )

    def test_tall_matrices_are_joined_side_by_side(self):
        for _ in self.rounds(12):
            rows, dtypes = self.choose((97, 3001)), self.choose((("f32", "u8"), ("f64",), ("i16",)))
            widths = [self.choose((0, 1, 3, 40)) for _ in range(self.choose((2, 50)))] + [5]
            kinds = [self.choose(dtypes) for _ in widths[1:]] + [dtypes[0]]
            values = [
                self.rng.integers(0, 200, (rows, width)).astype(NUMPY[kind])
                for width, kind in zip(widths, kinds)
            ]
            parts = [self.tn.copy(self.wrap(*pair, False)) for pair in zip(kinds, values)]
            joined = self.tn.concat(tensors(parts), len(parts), 1)
            self.check(joined, dtypes[0], np.concatenate(values, 1))

    def test_pad_and_triangles(self):
        for x, _ in self.cases(100, 2):
            before, after = self.rng.integers(0, 3 if x.values.ndim < 5 else 2, (2, x.values.ndim))
            expected = np.pad(
                x.values, list(zip(before, after)), constant_values=NUMPY[x.dtype].type(7)
            )
            self.check(self.tn.pad(x, before, after, 7), x.dtype, expected)
            diagonal = self.choose((0, 1, -2, 100, -100))
            self.check(self.tn.tril(x, diagonal), x.dtype, np.tril(x.values, diagonal))
            self.check(self.tn.triu(x, diagonal), x.dtype, np.triu(x.values, diagonal))


if __name__ == "__main__":
    unittest.main()
