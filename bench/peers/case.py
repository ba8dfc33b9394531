"""A case of the comparison: which work, on which operands."""
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

DTYPES = {
    "bool": "?",
    "i8": "i1",
    "u8": "u1",
    "i16": "i2",
    "i32": "i4",
    "i64": "i8",
    "f16": "f2",
    "f32": "f4",
    "f64": "f8",
    "c64": "c8",
}
EVERY_AXIS = 8
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Operand:
    shape: Shape
    dtype: str = "f32"
    # Or transposed; sliced, to every other element of the last axis; or pixels, with channels last.
    layout: str = "dense"
    low: float = -1
    high: float = 1
    learns: bool = False

    def stored_shape(self) -> Shape:
        if self.layout == "transposed":
            return (*self.shape[:-2], self.shape[-1], self.shape[-2])
        if self.layout == "pixels":
            return (self.shape[0], *self.shape[2:], self.shape[1])
        return (*self.shape[:-1], 2 * self.shape[-1]) if self.layout == "sliced" else self.shape

    def view(self, stored: Any) -> Any:
        if self.layout == "transposed":
            return stored.swapaxes(-2, -1)
        if self.layout == "pixels":
            return stored.movedim(-1, 1)
        return stored[..., ::2] if self.layout == "sliced" else stored


@dataclass(frozen=True)
class Case:
    group: str
    label: str
    work: str  # see work.h
    operands: tuple[Operand, ...]
    numbers: tuple[int, ...] = ()
    threads: int = 0  # for everyone; 0 gives libtensor its default and each peer its better count
    tolerance: float = 2e-3  # of the results, relative to the largest; 0 for random ones
    peers: tuple[str, ...] = ("numpy", "torch")

    def arrays(self) -> list[Any]:
        rng = np.random.default_rng(1)
        arrays = []
        for operand in self.operands:
            values = operand.low + (operand.high - operand.low) * rng.random(
                operand.stored_shape(), "f4"
            )
            arrays.append(
                values > 0 if operand.dtype == "bool" else values.astype(DTYPES[operand.dtype])
            )
        return arrays


def indices(shape: Shape, count: int) -> Operand:
    return Operand(shape, "i64", low=0, high=count - 0.5)


def weights(*shapes: Shape, dtype: str = "f32", learns: bool = True) -> tuple[Operand, ...]:
    """Drawn within 1 / sqrt(inputs), as PyTorch does for a linear layer."""
    bounds = (float(np.prod(shape[1:] or shape)) ** -0.5 for shape in shapes)
    return tuple(
        Operand(shape, dtype, low=-bound, high=bound, learns=learns)
        for shape, bound in zip(shapes, bounds)
    )


def with_backward(case: Case, result: Shape, learners: int = 9) -> Case:
    """The case and the gradients of its first float operands, for a result of this shape."""
    floats = [x.dtype for x in case.operands if x.dtype[0] == "f"]
    operands = (
        *(
            replace(x, learns=x.dtype[0] == "f" and i < learners)
            for i, x in enumerate(case.operands)
        ),
        Operand(result, floats[0], "pixels" if case.operands[0].layout == "pixels" else "dense"),
    )
    return replace(case, work=f"backward:{case.work}", operands=operands, peers=("torch",))
