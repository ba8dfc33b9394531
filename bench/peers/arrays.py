"""Each piece of array work as a NumPy user and a PyTorch user would write it."""
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from case import EVERY_AXIS

GENERATOR = np.random.default_rng()


def numpy_chain(x: Any) -> Any:
    """In place after the first step, which spares NumPy its temporaries."""
    y = x * 0.5
    y += 2
    np.log(y, out=y)
    np.reciprocal(y, out=y)
    np.tanh(y, out=y)
    np.exp(y, out=y)
    return np.maximum(y, 0, out=y)


def numpy_softmax(x: Any, axis: int) -> Any:
    y = x - x.max(axis, keepdims=True)
    np.exp(y, out=y)
    y /= y.sum(axis, keepdims=True)
    return y


def numpy_infer(x: Any, *params: Any) -> Any:
    for i in range(0, len(params) - 3, 2):
        x = np.maximum(params[i] @ x + params[i + 1], 0)
    return params[-3] @ x + params[-2]


def torch_infer(x: Any, *params: Any) -> Any:
    for i in range(0, len(params) - 3, 2):
        x = F.linear(x, params[i], params[i + 1]).relu_()
    return F.linear(x, params[-3], params[-2])


IN_BOTH = "exp log tanh sqrt sin add maximum less matmul where argmax cumsum argsort tril".split()
IN_BOTH += "abs bitwise_right_shift copysign log10".split()
IN_TORCH = "relu sigmoid mul div pow erf sum prod logsumexp softmax log_softmax".split()

# Each takes the operands and then the numbers. A peer that lacks a piece of work sits it out.
NUMPY: dict[str, Any] = {
    **{name: getattr(np, name) for name in IN_BOTH + ["take", "sort", "var", "prod", "remainder"]},
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.power,
    "add_row": np.add,
    "sum": np.add.reduce,
    "max": np.maximum.reduce,
    "relu": lambda x: np.maximum(x, 0),
    "copy": lambda x: x.copy(),
    "chain": numpy_chain,
    "softmax": numpy_softmax,
    "cast": lambda x, _: x.astype("f4"),
    "to_half": lambda x: x.astype("f2"),
    "arange": lambda x: np.arange(x.size, dtype=x.dtype),
    "broadcast": lambda x, _, *shape: np.broadcast_to(x, shape).copy(),
    "concat": lambda a, b, axis: np.concatenate((a, b), axis),
    "infer": numpy_infer,
    "normal": lambda x: GENERATOR.standard_normal(x.shape, x.dtype),
    "uniform": lambda x: GENERATOR.random(x.shape, x.dtype),
    "integers": lambda x: GENERATOR.integers(0, 100, x.shape, x.dtype),
}
TORCH: dict[str, Any] = {
    **{name: getattr(torch, name) for name in IN_BOTH + IN_TORCH},
    "elu": F.elu,
    "gelu": F.gelu,
    "softplus": F.softplus,
    "silu": F.silu,
    "remainder": torch.remainder,
    "linear": F.linear,
    "add_row": torch.add,
    "max": torch.amax,
    "copy": lambda x: x.clone(memory_format=torch.contiguous_format),
    "var": lambda x, axis: x.var(axis, correction=0),
    "chain": lambda x: x.mul(0.5).add_(2).log_().reciprocal_().tanh_().exp_().relu_(),
    "cast": lambda x, _: x.float(),
    "to_half": lambda x: x.half(),
    "arange": lambda x: torch.arange(x.numel(), dtype=x.dtype),
    "broadcast": lambda x, _, *shape: x.expand(shape).contiguous(),
    "sort": lambda x, axis: x.sort(axis)[0],
    "top_k": lambda x, k: x.topk(k)[0],
    "take": lambda x, indices, axis: x.index_select(axis, indices),
    "scatter_add": lambda x, indices, values, axis: x.scatter_add(axis, indices, values),
    "concat": lambda a, b, axis: torch.cat((a, b), axis),
    "infer": torch_infer,
    "normal": torch.randn_like,
    "uniform": torch.rand_like,
    "integers": lambda x: torch.randint_like(x, 100),
    "orthogonal": lambda x: torch.nn.init.orthogonal_(torch.empty_like(x)),
}


def arguments(name: str, operands: list[Any], numbers: tuple[int, ...]) -> tuple[Any, ...]:
    return (
        (*operands, None) if name == "sum" and numbers == (EVERY_AXIS,) else (*operands, *numbers)
    )
