"""The cases that are one layer or loss, each forward alone and with its gradients."""
from dataclasses import replace
from typing import Iterator

from case import Case, Operand, Shape, indices, weights, with_backward

# A label, the work, its operands and numbers, and the shape of the result.
Layer = tuple[str, str, tuple[Operand, ...], tuple[int, ...], Shape]


def images(*shape: int) -> Operand:
    """As a convolution leaves them, in libtensor and in PyTorch's faster layout."""
    return Operand(shape, layout="pixels" if len(shape) == 4 and shape[1] >= 16 else "dense")


def convolutions() -> Iterator[Layer]:
    for batch, inputs, side, outputs, kernel, stride, groups in (
        (1, 16, 128, 16, 3, 1, 1),
        (32, 64, 28, 64, 3, 1, 1),
        (32, 256, 7, 256, 3, 1, 1),
        (8, 3, 112, 32, 7, 2, 1),
        (32, 96, 14, 200, 1, 1, 1),
        (16, 96, 28, 96, 3, 1, 96),
        (5, 24, 19, 40, 3, 2, 4),
    ):
        x = images(batch, inputs, side, side)
        params = weights((outputs, inputs // groups, kernel, kernel), (outputs,), learns=False)
        label = f"conv {kernel} x {kernel} {x.shape} to {outputs}"
        label += f", stride {stride}" * (stride > 1) + f", {groups} groups" * (groups > 1)
        places = (side - 1) // stride + 1
        yield label, "conv2d", (x, *params), (stride, kernel // 2, groups), (
            batch,
            outputs,
            places,
            places,
        )
    operands = Operand((16, 32, 1000)), *weights((48, 32, 5), (48,), learns=False)
    yield "conv 5 (16, 32, 1000) to 48", "conv1d", operands, (), (16, 48, 996)


def pools() -> Iterator[Layer]:
    for kind, shape, window in (
        ("max", (64, 32, 28, 28), 2),
        ("max", (16, 64, 56, 56), 3),
        ("max", (64, 6, 28, 28), 2),
        ("avg", (64, 32, 28, 28), 2),
    ):
        result = *shape[:2], shape[2] // 2, shape[3] // 2
        label = f"{kind} pool {window} x {window} {shape}"
        yield label, f"{kind}_pool2d", (images(*shape),), (window, 2, window % 2), result


def others() -> Iterator[Layer]:
    shape: Shape
    for shape in (32, 64, 28, 28), (32, 12, 28, 28), (256, 512), (32, 40):
        channels = Operand(shape[1:2])
        yield f"batch norm {shape}", "batch_norm", (images(*shape), channels, channels), (), shape
    for shape in (64, 64), (4096, 768):
        x, row = Operand(shape), Operand(shape[1:])
        yield f"layer norm {shape}", "layer_norm", (x, row, row), (), shape
        yield f"RMS norm {shape}", "rms_norm", (x, row), (), shape
        yield f"dropout {shape}", "dropout", (x,), (), shape
        operands = indices(shape[:1], 5000), Operand((5000, shape[1]))
        yield f"embedding {shape}", "embedding", operands, (), shape
    for shape in (8, 4, 50, 16), (2, 4, 1024, 32):
        yield f"causal attention {shape}", "attention", (Operand(shape),) * 3, (), shape


def losses() -> Iterator[Layer]:
    for shape in (32, 10), (1024, 1000):
        x, shares = Operand(shape), Operand(shape, low=0, high=2 / shape[1])
        labels, classes = indices(shape[:1], shape[1]), Operand(shape[1:], low=0.5)
        for label, work, operands in (
            ("cross-entropy", "binary:cross_entropy", (x, labels)),
            ("cross-entropy, weighted and smoothed", "smoothed_loss", (x, labels, classes)),
            ("cross-entropy, soft labels", "soft_loss", (x, shares)),
            ("binary cross-entropy", "binary_loss", (x, shares)),
            ("mean squared error", "mse_loss", (x, shares)),
            ("Huber loss", "huber_loss", (x, shares)),
            ("KL divergence", "kl_div", (x, shares)),
        ):
            yield f"{label} {shape}", work, operands, (), ()


def in_f64(case: Case) -> Case:
    operands = tuple(replace(x, dtype="f64") if x.dtype == "f32" else x for x in case.operands)
    return replace(case, label=f"{case.label} f64", operands=operands)


def layer_cases() -> Iterator[Case]:
    for group, layers in ("layers", (*convolutions(), *pools(), *others())), ("losses", losses()):
        seen = set()
        for label, work, operands, numbers, result in layers:
            case = Case(group, label, work, operands, numbers, peers=("torch",))
            if work == "dropout":
                case = replace(case, tolerance=0)
            yield case
            case = replace(case, label=f"{label}, backward")
            case = with_backward(case, result, 1 if group == "losses" else len(operands))
            yield case
            if work not in seen:
                yield in_f64(case)
            seen.add(work)
