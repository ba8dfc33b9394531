"""Every element-wise function against NumPy, in every dtype, layout and instruction set."""
import unittest

import numpy as np
from binding import DTYPES, FUNCTIONS, Refusal, handle, steps, tensors
from functions import BOUNDS, SCALARS, TESTS, dtypes_for, evaluate, operand_count
from oracle import COMPLEXES, EXACT, FORMATS, Case, cast, every_half, unit, widened

UNARY = [name for name in FUNCTIONS if operand_count(name) == 1]


class Elementwise(Case):
    def compare(self, name, operands):
        function = getattr(self.tn, name)
        arguments = (*operands, *SCALARS.get(name, ()))
        dtypes = dtypes_for(name, [x.dtype for x in operands])
        if dtypes is None:
            return self.refused("dtype", function, *arguments)
        last = operands[-1].values
        if dtypes[0] in EXACT and (
            name in ("floor_divide", "remainder")
            and np.any(last == 0)
            or name == "pow"
            and np.any(last < 0)
        ):
            return self.refused("argument", function, *arguments)
        expected, allowed = evaluate(name, [x.values for x in operands], *dtypes)
        label = f"{name} of {[x.dtype for x in operands]}"
        return self.check(function(*arguments), dtypes[1], expected, allowed, label)

    def operands(self, name, dtype, shape):
        dtypes = [dtype, self.choose([dtype, self.choose(DTYPES)])][: operand_count(name)]
        # Complex arithmetic on infinities differs between libraries, so only tests meet them.
        special = name in TESTS or not set(dtypes) & set(COMPLEXES)
        operands = [self.operand(d, shape, special) for d in dtypes]
        if name in ("pow", "floor_divide", "remainder") and self.rng.random() < 0.8:
            last = operands[1].values
            fine = (last != 0) & ((last > 0) | (name != "pow") | (dtypes[1] not in EXACT))
            operands[1] = self.wrap(dtypes[1], np.where(fine, last, last.dtype.type(1)))
        return [self.operand("bool", shape)] * (name == "where") + operands

    def test_every_function_in_every_dtype(self):
        for _ in self.rounds(2):
            for name in FUNCTIONS:
                for dtype in DTYPES:
                    self.compare(name, self.operands(name, dtype, self.shape()))

    def test_error_bounds_over_the_whole_range(self):
        for _ in self.rounds(1):
            for dtype in ("f32", "f64"):
                digits, lowest, highest = FORMATS[dtype]
                edge = highest * np.log(2)
                for name in BOUNDS:
                    sizes = np.concatenate(
                        [
                            2 ** self.rng.uniform(lowest - digits, highest, 1500),
                            2 ** self.rng.uniform(-8, 7, 4000),
                            1 + self.rng.normal(0, 0.01, 500),
                            edge + self.rng.normal(0, 0.5, 300),
                            [709.7827125, 1e308, 2e38, 0.0039068237949817499],
                        ]
                    )
                    values = np.concatenate([sizes, -sizes])
                    self.compare(
                        name,
                        [
                            self.wrap(dtype, self.rng.permutation(values), False)
                            for _ in range(operand_count(name))
                        ],
                    )

    def test_pow_is_exact_where_it_can_be_and_knows_its_special_cases(self):
        edges = [
            0,
            1e-42,
            2**-126,
            0.5,
            1,
            1 + 2**-23,
            2,
            2.5,
            3,
            2**24,
            3e38,
            np.inf,
            np.nan,
        ]
        edges = np.array(edges + [-x for x in edges], "f4")
        bases, powers = np.meshgrid(np.arange(-60, 61), np.arange(5))
        for _ in self.rounds(1):
            self.compare("pow", [self.wrap("f32", x, False) for x in np.meshgrid(edges, edges)])
            result = self.tn.pow(self.wrap("f32", bases), self.wrap("f32", powers))
            self.check(result, "f32", (bases**powers).astype("f4"))
            # From the subnormals up to overflow, where an error in the logarithm counts most.
            sizes = 2 ** self.rng.normal(0, self.rng.choice([1e-5, 0.5, 20], 20000))
            exponents = self.rng.uniform(-152, 130, sizes.size) / np.log2(sizes)
            self.compare("pow", [self.wrap("f32", x, False) for x in (sizes, exponents)])

    def test_floor_division_next_to_whole_quotients(self):
        """There a / b rounds up to a whole number that the true quotient does not reach."""
        for _ in self.rounds(1):
            for dtype in ("f32", "f64"):
                digits, lowest, _ = FORMATS[dtype]
                scales = 2.0 ** self.rng.choice([0, 0, 30, lowest - 4], 6000)
                b = cast(self.rng.normal(0, 1, 6000) * scales, dtype)
                wholes = np.rint(2 ** np.linspace(-2, digits + 2, 6000)).astype(b.dtype)
                a = b * wholes * self.rng.choice([-1, 1], 6000).astype(b.dtype)
                for near in (a, *(np.nextafter(a, a.dtype.type(to)) for to in (np.inf, -np.inf))):
                    operands = [self.wrap(dtype, x, False) for x in (near, b)]
                    for name in ("floor_divide", "remainder"):
                        self.compare(name, operands)
                        found = self.tn.fetch(getattr(self.tn, name)(*operands))[1]
                        expected = getattr(np, name)(near, b)
                        same = (np.signbit(found) == np.signbit(expected)) | np.isnan(expected)
                        self.assertTrue(np.all(same), name)
            b = self.rng.integers(1, 2**31, 3000) >> self.rng.integers(0, 31, 3000) | 1
            a = (2**31 - 2) // b * b + self.rng.integers(-1, 2, 3000)
            for signs in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
                operands = [self.wrap("i32", x * sign, False) for x, sign in zip((a, b), signs)]
                self.compare("floor_divide", operands)
                self.compare("remainder", operands)

    def test_c64_sizes_and_quotients_over_the_whole_range(self):
        for _ in self.rounds(1):
            parts = self.rng.normal(0, 1, (4, 2000)) * 2 ** self.rng.uniform(-140, 125, 2000)
            a, b = (self.wrap("c64", x + 1j * y, False) for x, y in (parts[:2], parts[2:]))
            self.compare("div", [a, b])
            self.compare("sign", [a])
            size = np.abs(widened(a.values))
            self.check(self.tn.abs(a), "f32", size, unit(size, "f32"))
            edges = self.wrap("c64", np.array([complex(np.nan, -np.inf), 0]), False)
            self.check(self.tn.abs(edges), "f32", [np.inf, 0])
            self.check(self.tn.abs(self.tn.reciprocal(edges)), "f32", [0, np.inf])

    def test_large_arrays_which_threads_share(self):
        for _ in self.rounds(4):
            shape = self.choose([(300_001,), (611, 523), (3, 401, 257)])
            for name in ("add", "less", "where", "sqrt"):
                self.compare(name, self.operands(name, self.choose(["f32", "f64", "i16"]), shape))

    def test_arithmetic_on_every_half(self):
        for _ in self.rounds(2):
            for dtype, values in every_half().items():
                for other in (self.rng.permutation(values), np.roll(values, 3)):
                    operands = [self.wrap(dtype, x, False) for x in (values, other)]
                    for name in ("add", "sub", "mul", "div"):
                        self.compare(name, operands)
                for name in ("affine", "negative", "abs", "relu"):
                    self.compare(name, operands[:1])
                widest_nan = np.array(-1, "i8").view("f8").item()
                self.check(self.tn.affine(operands[0], widest_nan, 0), dtype, values * np.nan)

    def test_halves_are_updated_once_at_every_length(self):
        for _ in self.rounds(1):
            for dtype in ("f16", "bf16"):
                for length in range(1, 70):
                    values = np.arange(80.0)
                    whole = self.tn.copy(self.wrap(dtype, values, False))
                    part = self.tn.slice(whole, 0, 3, 3 + length, 1)
                    self.tn.update(part, FUNCTIONS.index("add"), part)
                    values[3 : 3 + length] *= 2
                    self.check(whole, dtype, values)

    def test_a_chain_gives_the_bits_of_its_separate_steps(self):
        for _ in self.rounds(400):
            first = self.choose(FUNCTIONS)
            names = [first] + [self.choose(UNARY) for _ in range(self.rng.integers(6))]
            shape = self.shape()
            operands = self.operands(first, self.choose(DTYPES), shape)
            chain = steps([(name, *SCALARS.get(name, ())) for name in names])
            arguments = (tensors(operands), len(operands), chain, len(names))
            try:
                results = operands
                for name in names:
                    results = [getattr(self.tn, name)(*results, *SCALARS.get(name, ()))]
            except Refusal:
                self.assertRaises(Refusal, self.tn.map, *arguments)
                continue
            dtype, expected = self.tn.fetch(results[0])
            self.check(self.tn.map(*arguments), dtype, expected, label=names)
            target = self.choose(DTYPES)
            destination = self.wrap(target, np.zeros(shape), False)
            self.tn.map_into(destination, *arguments)
            self.check(destination, target, cast(expected, target), label=names)

    def test_overlapping_writes_read_their_sources_first(self):
        for _ in self.rounds(60):
            size = self.choose((2, 17, 70))
            base = self.wrap("f32", self.values("f32", (size + 1, size + 1)), False)
            expected = base.values.copy()
            views = []
            for _ in range(2):
                start, step = self.rng.integers(2), self.choose((1, -1))
                view = self.tn.slice(handle(base), 0, start, start + size, 1)
                view = self.tn.slice(
                    self.tn.slice(view, 1, 0, size, 1), 1, (step - 1) // 2, 2**63 - 1, step
                )
                mirror = expected[start : start + size, :size][:, ::step]
                views.append(
                    (self.tn.transpose(view, 0, 1), mirror.T)
                    if self.rng.random() < 0.5
                    else (view, mirror)
                )
            self.tn.update(views[0][0], FUNCTIONS.index("sub"), views[1][0])
            views[0][1][...] = views[0][1] - views[1][1]
            self.check(base, "f32", expected)
            self.tn.assign(views[1][0], views[0][0])
            views[1][1][...] = views[0][1].copy()
            self.check(base, "f32", expected)


if __name__ == "__main__":
    unittest.main()
