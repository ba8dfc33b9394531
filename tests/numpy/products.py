"""Matrix products and their gradients against extended precision, on every route."""
import ctypes
import itertools
import unittest

import numpy as np
from binding import DTYPES, FUNCTIONS, NUMPY, Tensor, axes, tensors
from oracle import EXACT, Case, cast, promote, unit, widened

SIZES = (0, 1, 1, 2, 3, 4, 5, 7, 8, 13, 16, 17, 31, 33, 48, 65, 70)
LONG_SIZES = (130, 257, 400, 785, 4200)
NATIVE = 1
BATCHES = ((), (), (1,), (3,), (2, 3), (4, 1, 2), (0,), (37,))


def adjoint(x):
    return np.conj(np.swapaxes(x, -1, -2))


def summed_to(x, shape):
    x = x.sum(tuple(range(x.ndim - len(shape))))
    return x.sum(tuple(i for i, n in enumerate(shape) if n == 1), keepdims=True)


class Products(Case):
    def routes(self):
        """Every back end with every merge policy."""
        for backend in range(3):
            for policy in range(3):
                self.tn.set_backend(backend)
                self.tn.set_merge_policy(policy)
                yield f"back end {backend}, policy {policy}"

    def problems(self, count):
        for _ in self.rounds(count):
            sizes = [self.choose(SIZES) for _ in range(3)]
            batch = self.choose(BATCHES)
            for _ in range(self.choose((0, 0, 1, 2))):
                sizes[self.rng.integers(3)] = self.choose(LONG_SIZES)
            if np.prod(sizes) * np.prod(batch) > 1e6:
                batch = ()
            if np.prod(np.maximum(sizes, 1)) > 3e6:
                continue
            shared = self.choose(((), (1,) * len(batch), (1,)))
            left, right = self.choose(
                ((batch, batch), (batch, shared), (batch, shared), (shared, batch))
            )
            first = self.choose(["f32", "f32", "f64", self.choose(DTYPES)])
            second = self.choose([first] * 4 + [self.choose(DTYPES)])
            dtype = promote(first, second)
            if dtype:
                yield (
                    self.operand(first, (*left, sizes[0], sizes[1]), dtype in EXACT),
                    self.operand(second, (*right, sizes[1], sizes[2]), dtype in EXACT),
                    dtype,
                )

    def slack(self, expected, scale, dtype):
        return unit(np.abs(expected), dtype) + self.units * unit(
            scale, "f32" if "f16" in dtype else dtype
        )

    def operand(self, dtype, shape, special=True):
        """Rounding errors mostly cancel, but those of equal terms pile up, by half a unit each."""
        x = super().operand(dtype, shape, special)
        repeats = [size for size, stride in zip(shape, x.view.strides) if stride == 0]
        self.units = max(self.units, 12 + min(np.prod(repeats), 400) / 2 * bool(repeats))
        return x

    def rounds(self, count):
        for turn in super().rounds(count):
            self.units = 12
            yield turn

    def test_matmul_and_addmm(self):
        for a, b, dtype in self.problems(110):
            exact = dtype in EXACT
            x, y = (
                cast(v.values, dtype).astype("i8") if exact else widened(cast(v.values, dtype))
                for v in (a, b)
            )
            product, scale = x @ y, np.abs(x).astype(float) @ np.abs(y).astype(float)
            c = self.operand(dtype, product.shape, exact)
            alpha, beta = self.choose(((1, 1), (3, 2), (2, 0), (0, 1)))
            z = c.values.astype("i8") if exact else widened(c.values)
            whole = alpha * product + beta * z
            slacks = (
                [None] * 2
                if exact
                else [
                    self.slack(product, scale, dtype),
                    self.slack(whole, 3 * scale + 2 * np.abs(z), dtype),
                ]
            )
            for route in self.routes():
                label = [(v.dtype, v.view.shape, v.view.strides) for v in (a, b)], route
                self.check(self.tn.matmul(a, b), dtype, product, slacks[0], label)
                self.check(self.tn.addmm(c, a, b, beta, alpha), dtype, whole, slacks[1], label)

    def tracked(self, x):
        """A tracked view whose axes lie in memory in the order of those of x."""
        order = np.argsort([-abs(stride) for stride in x.view.strides], kind="stable")
        base = self.tn.track(self.tn.permute(x, axes(order)))
        return self.tn.permute(base, axes(np.argsort(order)))

    def test_gradients(self):
        for a, b, dtype in self.problems(70):
            if dtype in EXACT or a.dtype != b.dtype:
                continue
            x, y = widened(a.values), widened(b.values)
            g = self.operand(dtype, (x[..., :0] @ y[..., :0, :]).shape, False)
            z = widened(g.values)
            expected = [
                (
                    summed_to(left @ right, shape),
                    summed_to(np.abs(left).astype(float) @ np.abs(right).astype(float), shape),
                )
                for left, right, shape in ((z, adjoint(y), x.shape), (adjoint(x), z, y.shape))
            ]
            inputs = [self.tracked(a), self.tracked(b)]
            for route in self.routes():
                results = (Tensor * 2)()
                self.tn.vjp(
                    ctypes.byref(self.tn.matmul(*inputs)),
                    ctypes.byref(g.handle),
                    1,
                    tensors(inputs),
                    2,
                    results,
                )
                for result, (values, scale) in zip(results, expected):
                    self.check(
                        result,
                        dtype,
                        values,
                        self.slack(values, scale, dtype),
                        f"{x.shape} by {y.shape}, {route}",
                    )

    def test_vectors(self):
        for _ in self.rounds(60):
            length, other = self.choose(SIZES + LONG_SIZES), self.choose(SIZES + LONG_SIZES[:3])
            batch = self.choose(BATCHES[:5])
            shapes = self.choose(
                (
                    ((length,), (length,)),
                    ((length,), (*batch, length, other)),
                    ((*batch, other, length), (length,)),
                )
            )
            dtype = self.choose(("f32", "f64"))
            a, b = (self.operand(dtype, shape, False) for shape in shapes)
            expected = widened(a.values) @ widened(b.values)
            for route in self.routes():
                self.check(
                    self.tn.matmul(a, b),
                    dtype,
                    expected,
                    self.slack(expected, np.abs(a.values) @ np.abs(b.values), dtype),
                    route,
                )

    def test_linear_and_its_activations(self):
        for a, b, dtype in self.problems(130):
            if b.values.ndim > 2 or dtype == "bool":
                continue
            weight = self.wrap(b.dtype, b.values.T)
            bias = self.operand(dtype, weight.values.shape[:1], False)
            x, y, z = (cast(v.values, dtype) for v in (a, weight, bias))
            if dtype in EXACT:
                expected, allowed = (x @ y.T + z).astype(NUMPY[dtype]), None
            else:
                expected = widened(x) @ widened(y).T + widened(z)
                allowed = self.slack(
                    expected, np.abs(x).astype(float) @ np.abs(y).T + np.abs(z), dtype
                )
            for route in self.routes():
                plain = self.tn.linear(a, weight, bias)
                self.check(plain, dtype, expected, allowed, route)
                name = self.choose(("tanh", "isnan") + ("relu", "relu", "gelu") * (dtype[0] != "c"))
                self.check(
                    self.tn.linear_activated(a, weight, bias, FUNCTIONS.index(name)),
                    *self.tn.fetch(getattr(self.tn, name)(plain)),
                    label=name,
                )

    def test_products_that_take_several_blocks(self):
        for _ in self.rounds(6):
            rows, depth, columns = self.choose(
                ((9, 700, 1500), (131, 801, 613), (613, 390, 40), (40, 1100, 900))
            )
            dtype = self.choose(("f32", "f64"))
            # Small whole numbers make every sum exact.
            a, b, c = (
                self.wrap(dtype, self.rng.integers(-8, 9, shape))
                for shape in ((rows, depth), (depth, columns), (rows, columns))
            )
            expected = 2 * (a.values.astype(float) @ b.values.astype(float)) - c.values
            for backend in range(3):
                self.tn.set_backend(backend)
                self.check(self.tn.addmm(c, a, b, -1, 2), dtype, expected)

    def test_products_that_stream_b_or_pack_a(self):
        shapes = (3, 301, 1500), (14, 2100, 1024), (29, 2100, 1024), (512, 70, 500), (205, 300, 450)
        for _ in self.rounds(1):
            for (rows, depth, columns), dtype in itertools.product(shapes, ("f32", "f64")):
                a, b = (self.rng.integers(-8, 9, (depth, n)) for n in (rows, columns))
                left, right = (self.tn.copy(self.wrap(dtype, x, False)) for x in (a, b))
                self.tn.set_backend(NATIVE)
                product = self.tn.matmul(self.tn.transpose(left, 0, 1), right)
                self.check(product, dtype, a.T.astype(float) @ b.astype(float))

    def test_streams_whose_rows_crowd_the_caches(self):
        """The rows of b are 2 KiB apart. It has whole panels, a rest, or so few columns that
        threads share out the rows of a instead."""
        tn = self.tn
        for dtype, width in ("f32", 512), ("f64", 256):
            shapes = [(rows, 2101, width) for rows in (7, 8, 9, 13, 36)]
            shapes += [(16, 2101, width - 5), (36, 11001, 24)]
            a, b, c = (
                self.rng.integers(-8, 9, shape).astype(float)
                for shape in ((36, 11001), (11001, width), (36, width))
            )
            operands = [tn.copy(self.wrap(dtype, x, False)) for x in (a, b, c)]
            for rows, depth, columns in shapes:
                expected = 2 * (a[:rows, :depth] @ b[:depth, :columns]) - c[:rows, :columns]
                corners = (rows, depth), (depth, columns), (rows, columns)
                x, y, z = (
                    tn.slice(tn.slice(whole, 0, 0, height, 1), 1, 0, length, 1)
                    for whole, (height, length) in zip(operands, corners)
                )
                for _ in self.rounds(1):
                    tn.set_backend(NATIVE)
                    for threads in (1, 8):
                        tn.set_threads(threads)
                        self.check(tn.addmm(z, x, y, -1, 2), dtype, expected)

    def test_packed_strips_of_every_height_fit_their_room(self):
        """The widths give tiles of three vectors, the tallest that pack a, on each CPU."""
        tn = self.tn
        for _ in self.rounds(1):
            tn.set_backend(NATIVE)
            a, b = (self.rng.integers(-8, 9, (768, n)) for n in (256, 71))
            left, right = (tn.copy(self.wrap("f64", x, False)) for x in (a, b))
            for rows, columns in itertools.product(range(41, 58), (17, 71)):
                x, y = tn.slice(left, 1, 0, rows, 1), tn.slice(right, 1, 0, columns, 1)
                product = tn.matmul(tn.transpose(x, 0, 1), y)
                self.check(product, "f64", a[:, :rows].T.astype(float) @ b[:, :columns])


if __name__ == "__main__":
    unittest.main()
