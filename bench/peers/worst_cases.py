"""Work that libtensor is known to lose at: the worst of each kind, on one thread."""
from dataclasses import replace

from case import Case, Operand, indices

MATRIX = (400, 500)


def case(label: str, work: str, *operands: Operand, axis: int | None = None) -> Case:
    return Case("worst", label, work, operands, () if axis is None else (axis,), threads=1)


def worst_cases() -> list[Case]:
    x = Operand(MATRIX)
    half, double, pairs = (replace(x, dtype=dtype) for dtype in ("f16", "f64", "c64"))
    i8, u8, i16 = (Operand(MATRIX, dtype, low=0, high=8) for dtype in ("i8", "u8", "i16"))
    tall, rows, columns = Operand((5000, 40), "f64"), Operand((50000, 1, 3)), Operand((50000, 3, 1))
    return [
        case("less i8", "binary:less", i8, i8),
        case("add i16", "binary:add", i16, i16),
        case("shift u8", "binary:bitwise_right_shift", u8, u8),
        case("cast f64 to f16", "to_half", double),
        case("arange i64", "arange", Operand((200000,), "i64")),
        # NumPy adds these up in f16, and gets another result.
        replace(case("sum axis 0 f16", "axes:sum", half, axis=0), peers=("torch",)),
        case("copysign f16", "binary:copysign", half, half),
        case("log10 f64", "unary:log10", replace(double, low=0.1, high=4)),
        case("argmax of 500", "axis:argmax", x, axis=1),
        case("max of 4 long rows", "axes:max", Operand((4, 2_000_000)), axis=0),
        case("take columns f64", "take", tall, indices((40,), 40), axis=1),
        case("sort 8 values i32", "sort", Operand((4, 50000), "i32", low=0, high=8), axis=1),
        case("50,000 dot products of 3", "binary:matmul", rows, columns),
        replace(case("integer draws", "integers", replace(x, dtype="i64")), tolerance=0),
        replace(case("orthogonal", "orthogonal", x), tolerance=0),
        case("abs c64", "unary:abs", pairs),
    ]
