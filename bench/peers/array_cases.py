"""The cases that are one op on arrays, or a few."""
from dataclasses import replace
from typing import Iterator

import numpy as np
from case import EVERY_AXIS, Case, Operand, Shape, indices, with_backward

SIZES = {"tiny": (8, 32), "cache": (250, 260), "memory": (4000, 4100)}


def one_thread() -> Iterator[Case]:
    short = Operand((256,))
    yield Case("one thread", "add 256", "binary:add", (short, short), threads=1)
    yield Case("one thread", "sum 256", "axes:sum", (short,), (EVERY_AXIS,), threads=1)
    for count in (256, 65536, 16_000_000):
        yield Case(
            "one thread", f"six-step chain {count}", "chain", (Operand((count,)),), threads=1
        )


def products() -> Iterator[Case]:
    for dtype in ("f32", "f64"):
        for threads in (1, 2):
            for left, right in (
                ((4096, 4, 4),) * 2,
                ((1024, 16, 16),) * 2,
                ((16, 1, 4096), (4096, 14336)),
            ):
                yield Case(
                    "products",
                    f"{left} @ {right} {dtype}, threads {threads}",
                    "binary:matmul",
                    (Operand(left, dtype), Operand(right, dtype)),
                    threads=threads,
                )


def element_wise(size: str, x: Operand) -> Iterator[Case]:
    positive = replace(x, low=0.1, high=4)
    for name in (
        "exp",
        "log",
        "tanh",
        "sqrt",
        "sin",
        "relu",
        "sigmoid",
        "gelu",
        "softplus",
        "silu",
        "copy",
    ):
        yield Case(
            "maps", f"{name} {size}", f"unary:{name}", (positive if name in ("log", "sqrt") else x,)
        )
    for name in ("add", "div", "maximum", "less", "pow", "remainder"):
        yield Case(
            "maps",
            f"{name} {size}",
            f"binary:{name}",
            (positive, replace(positive, layout="dense")),
        )
    yield Case("maps", f"elu {size}", "elu", (x,))
    yield Case("maps", f"add a row {size}", "add_row", (x, Operand(x.shape[1:], x.dtype)))
    yield Case("maps", f"where {size}", "where", (Operand(x.shape, "bool"), x, x))


def along_axes(size: str, x: Operand) -> Iterator[Case]:
    for name, axis in (("sum", EVERY_AXIS), ("sum", 0), ("sum", 1), ("max", 1), ("logsumexp", 1)):
        where = "all" if axis == EVERY_AXIS else f"axis {axis}"
        yield Case("reductions", f"{name} {where} {size}", f"axes:{name}", (x,), (axis,))
    near_one = replace(x, low=0.99, high=1.01)
    yield Case("reductions", f"prod axis 1 {size}", "axes:prod", (near_one,), (1,))
    for axis in (0, 1):
        yield Case("reductions", f"var axis {axis} {size}", "var", (x,), (axis,))
    for name, axis in (
        ("argmax", 1),
        ("cumsum", 1),
        ("cumsum", 0),
        ("softmax", 1),
        ("softmax", 0),
        ("log_softmax", 1),
    ):
        yield Case("reductions", f"{name} axis {axis} {size}", f"axis:{name}", (x,), (axis,))


def arranging(size: str, x: Operand) -> Iterator[Case]:
    rows, columns = x.shape
    yield Case(
        "arranging", f"broadcast {size}", "broadcast", (Operand((rows, 1)),), (2, rows, columns)
    )
    yield Case("arranging", f"take rows {size}", "take", (x, indices((rows,), rows)), (0,))
    tall = rows * columns // 12
    table = Operand((tall, 12)), indices((tall,), tall)
    yield Case("arranging", f"take short rows {size}", "take", table, (0,))
    yield Case(
        "arranging",
        f"scatter-add {size}",
        "scatter_add",
        (x, indices(x.shape, columns), x),
        (1,),
        peers=("torch",),
    )
    yield Case("arranging", f"concat {size}", "concat", (x, x), (1,))
    yield Case("arranging", f"concat short rows {size}", "concat", (table[0],) * 2, (1,))
    yield Case("arranging", f"tril {size}", "tril", (x,))
    yield Case("arranging", f"sort {size}", "sort", (x,), (1,))
    yield Case("arranging", f"sort one line {size}", "sort", (Operand((rows * columns,)),), (0,))
    yield Case("arranging", f"argsort {size}", "argsort", (x,), (1,), tolerance=0)
    yield Case("arranging", f"top 5 {size}", "top_k", (x,), (5,), peers=("torch",))
    yield Case("arranging", f"normal draws {size}", "normal", (x,), tolerance=0)
    yield Case("arranging", f"uniform draws {size}", "uniform", (x,), tolerance=0)


def other_dtypes(size: str, shape: Shape) -> Iterator[Case]:
    for dtype in ("u8", "i32", "i64", "f16", "c64"):
        x = Operand(shape, dtype, low=0, high=9 if dtype[0] in "ui" else 0.001)
        yield Case("dtypes", f"mul {dtype} {size}", "binary:mul", (x, x))
        yield Case("dtypes", f"sum {dtype} {size}", "axes:sum", (x,), (1,))
        if dtype != "c64":
            yield Case("dtypes", f"cast {dtype} to f32 {size}", "cast", (x,), (11,))
    yield Case("dtypes", f"sort i32 {size}", "sort", (Operand(shape, "i32", high=1000),), (1,))
    half = (Operand(shape, "f16"),)
    yield Case("dtypes", f"softmax axis 0 f16 {size}", "axis:softmax", half, (0,), peers=("torch",))
    yield Case("dtypes", f"erf f64 {size}", "unary:erf", (Operand(shape, "f64"),))


def backward(size: str, x: Operand) -> Iterator[Case]:
    rows, columns = x.shape
    known = {
        case.label[: -len(size) - 1]: case
        for family in (element_wise, along_axes, arranging)
        for case in family(size, x)
    }
    for name in (
        "tanh",
        "gelu",
        "silu",
        "div",
        "add a row",
        "softmax axis 1",
        "log_softmax axis 1",
        "take rows",
    ):
        yield with_backward(known[name], x.shape)
    for name in ("sum axis 1", "prod axis 1", "max axis 1", "var axis 1"):
        yield with_backward(known[name], (rows,))
    outputs = min(columns, 256)
    linear = Case(
        "", f"linear {size}", "linear", (x, Operand((outputs, columns)), Operand((outputs,)))
    )
    yield with_backward(linear, (rows, outputs))


def drawn_products() -> Iterator[Case]:
    rng = np.random.default_rng(4)
    for turn in range(12):
        rows, depth, columns = map(int, 2 ** rng.uniform(0, 10 if turn % 2 else 7, 3))
        batch = () if turn % 2 else (int(rng.integers(2, 200)),)
        dtype, first, second = rng.choice(["f32", "f64"]), *rng.choice(["dense", "transposed"], 2)
        operands = Operand((*batch, rows, depth), dtype, first), Operand(
            (*batch, depth, columns), dtype, second
        )
        yield Case(
            "drawn",
            f"{operands[0].shape} {first} @ {operands[1].shape} {second} {dtype}",
            "binary:matmul",
            operands,
        )


def array_cases() -> list[Case]:
    cases = [*one_thread(), *products(), *drawn_products()]
    for size, shape in SIZES.items():
        for family in (element_wise, along_axes, arranging):
            cases += family(size, Operand(shape))
        cases += [replace(case, group="backward") for case in backward(size, Operand(shape))]
        cases += other_dtypes(size, shape)
        for variant, x in (
            ("f64", Operand(shape, "f64")),
            ("transposed", Operand(shape, layout="transposed")),
            ("sliced", Operand(shape, layout="sliced")),
        ):
            cases += [
                case
                for family in (element_wise, along_axes)
                for case in family(f"{size} {variant}", x)
                if case.label.split()[0] in ("exp", "tanh", "copy", "add", "sum", "softmax")
            ]
    return cases
