"""The cases that train or run a whole network."""
from dataclasses import replace
from typing import Iterator

import numpy as np
from case import Case, Operand, Shape, indices, weights

NETWORKS = {
    "tiny": ((16, 32, 32, 4), 32),
    "small": ((64, 128, 128, 10), 64),
    "narrow": ((784, 128, 10), 32),
    "fashion": ((784, 256, 128, 10), 128),
    "wide": ((1024, 1024, 1024, 10), 256),
}
ACTIVATIONS = ("relu", "tanh", "gelu")
OPTIMIZERS = ("Adam", "AdamW", "SGD", "RMSprop")
VOCABULARY = 96


def layers(widths: Shape, dtype: str = "f32", learns: bool = True) -> tuple[Operand, ...]:
    shapes = [shape for a, b in zip(widths, widths[1:]) for shape in ((b, a), (b,))]
    return weights(*shapes, dtype=dtype, learns=learns)


def step(
    group: str, label: str, widths: Shape, batch: int, activation: int = 0, dtype: str = "f32"
) -> Case:
    operands = (
        Operand((batch, widths[0]), dtype),
        indices((batch,), widths[-1]),
        *layers(widths, dtype),
    )
    return Case(group, label, "train_step", operands, (activation,), peers=("torch", "jax"))


def perceptrons() -> Iterator[Case]:
    for name, (widths, batch) in NETWORKS.items():
        yield step("training", name, widths, batch)
    for index, optimizer in list(enumerate(OPTIMIZERS))[1:]:
        for name in ("tiny", "narrow", "wide"):
            case = step("optimizers", f"{name} with {optimizer}", *NETWORKS[name])
            yield replace(case, numbers=(0, 0, index), peers=("torch",))
    for name in ("tiny", "small"):
        case = step("optimizers", f"{name} f64 with L-BFGS", *NETWORKS[name], 1, "f64")
        yield replace(case, work="lbfgs", peers=("torch",))
    for name in ("tiny", "narrow", "fashion"):
        yield step("training", f"{name} f64", *NETWORKS[name], dtype="f64")
    whole = step("training", "fashion epoch", NETWORKS["fashion"][0], 60000)
    yield replace(whole, work="epoch", numbers=(0, 128), peers=("torch",))
    yield Case(
        "training",
        "second-derivative loss",
        "residual_step",
        (Operand((128, 1)), *layers((1, 32, 32, 1))),
        (1,),
        peers=("torch", "jax"),
    )
    for name in ("tiny", "fashion"):
        widths = NETWORKS[name][0]
        yield Case(
            "inference",
            f"{name}, one sample",
            "infer",
            (Operand(widths[:1]), *layers(widths, learns=False)),
            (0,),
        )
    rng = np.random.default_rng(9)
    for batch in (1, 7, 24, 50, 100, 333):
        widths = (*map(int, 2 ** rng.uniform(3, 9.5, rng.integers(2, 5))), int(rng.integers(2, 30)))
        activation = int(rng.integers(3))
        label = f"{'-'.join(map(str, widths))} {ACTIVATIONS[activation]}, batch {batch}"
        yield step("drawn", label, widths, batch, activation)


def network(label: str, work: str, operands: tuple[Operand, ...], *numbers: int) -> Case:
    return Case("networks", label, work, operands, numbers, peers=("torch",))


def recurrent() -> Iterator[Case]:
    def gates(count: int, inputs: int, units: int, learns: bool = True) -> tuple[Operand, ...]:
        rows = count * units
        return weights((rows, inputs), (rows, units), (rows,), (rows,), learns=learns)

    for batch, units in (1, 32), (32, 32), (64, 256):
        x = Operand((batch, units))
        label = f"GRU cell of {units}, batch {batch}, forward"
        yield network(label, "gru_cell", (x, x, *gates(3, units, units, False)))
    for kind, steps, batch, inputs, units in (
        ("gru", 1, 32, 32, 32),
        ("gru", 50, 1, 8, 32),
        ("gru", 50, 32, 32, 32),
        ("gru", 35, 64, 256, 256),
        ("lstm", 50, 32, 32, 32),
        ("lstm", 35, 64, 256, 256),
    ):
        data = Operand((steps, batch, inputs)), Operand((steps, batch, units))
        label = f"{kind.upper()} of {units}, batch {batch}, {steps} steps"
        yield network(label, kind, (*data, *gates(3 if kind == "gru" else 4, inputs, units)))


def transformers() -> Iterator[Case]:
    for batch, context, width, heads, depth, activation in (
        (8, 32, 32, 2, 2, 2),
        (16, 64, 64, 4, 2, 0),
        (16, 64, 128, 4, 4, 2),
        (4, 256, 256, 8, 2, 2),
    ):
        norm = weights((width,), (width,))
        block = *norm, *layers((width, 3 * width)), *layers((width, width))
        block += (*norm, *layers((width, 4 * width, width)))
        operands = (
            indices((batch, context), VOCABULARY),
            indices((batch * context,), VOCABULARY),
            *weights((context, width), (VOCABULARY, width)),
            *block * depth,
            *norm,
            *layers((width, VOCABULARY)),
        )
        label = f"transformer, {depth} blocks of {width}, {batch} x {context} tokens"
        yield network(label, "transformer", operands, activation, heads, depth)


def convolutional() -> Iterator[Case]:
    for batch, colours, side, first, second, kernel in (
        (128, 1, 28, 32, 64, 3),
        (64, 1, 28, 6, 16, 5),
        (32, 3, 32, 64, 128, 3),
    ):
        operands = (
            Operand((batch, colours, side, side)),
            indices((batch,), 10),
            *weights((first, colours, kernel, kernel), (first,)),
            *weights((second, first, kernel, kernel), (second,)),
            *layers((second * (side // 4) ** 2, 128, 10)),
        )
        label = f"convolutional, {first} and {second} channels, {operands[0].shape}"
        yield network(label, "convnet", operands, 0)


def network_cases() -> list[Case]:
    return [*perceptrons(), *recurrent(), *transformers(), *convolutional()]
