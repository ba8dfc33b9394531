"""Training steps at their best: fused Adam in PyTorch; one jitted, donating function in JAX."""
from functools import partial
from typing import Any, Callable

import jax
import jax.numpy as jnp
import torch
import torch.nn.functional as F
from cases import OPTIMIZERS, Case

RATE = 1e-3


def torch_training(case: Case, operands: list[Any]) -> Callable[[], Any]:
    params = [x for x in operands if x.requires_grad]
    kind = OPTIMIZERS[case.numbers[2] if len(case.numbers) > 2 else 0]
    # RMSprop has no fused form.
    optimizer = getattr(torch.optim, kind)(
        params, RATE, **{"foreach" if kind == "RMSprop" else "fused": True}
    )
    activation = (torch.relu_, torch.tanh_, F.gelu)[case.numbers[0]]

    def network(x: Any) -> Any:
        for i in range(0, len(params) - 2, 2):
            x = activation(F.linear(x, params[i], params[i + 1]))
        return F.linear(x, params[-2], params[-1])

    def descend(loss: Any) -> Any:
        optimizer.zero_grad()
        loss.backward(inputs=params)
        optimizer.step()
        return loss

    def train_step(x: Any = operands[0], labels: Any = operands[1]) -> Any:
        return descend(F.cross_entropy(network(x), labels))

    def epoch() -> Any:
        x, labels = operands[:2]
        batches = torch.randperm(len(x)).split(case.numbers[1])
        total = sum(
            train_step(x.index_select(0, rows), labels[rows]).item() * len(rows) for rows in batches
        )
        return torch.tensor(total / len(x))

    def residual_step() -> Any:
        t = operands[0].detach().requires_grad_()
        u = network(t)
        (slope,) = torch.autograd.grad(u.sum(), t, create_graph=True)
        (curvature,) = torch.autograd.grad(slope.sum(), t, create_graph=True)
        return descend((curvature + u).square().mean())

    works: dict[str, Callable[[], Any]] = {
        "train_step": train_step,
        "epoch": epoch,
        "residual_step": residual_step,
    }
    return works[case.work]


def jax_training(case: Case, arrays: list[Any]) -> Callable[[], Any]:
    data = [jnp.asarray(a) for a, operand in zip(arrays, case.operands) if not operand.learns]
    # Weights are (in, out), as JAX's layer libraries keep them.
    params = [jnp.array(a.T) for a, operand in zip(arrays, case.operands) if operand.learns]
    activation = (jax.nn.relu, jnp.tanh, partial(jax.nn.gelu, approximate=False))[case.numbers[0]]

    def network(weights: Any, x: Any) -> Any:
        for i in range(0, len(weights) - 2, 2):
            x = activation(x @ weights[i] + weights[i + 1])
        return x @ weights[-2] + weights[-1]

    def classification(weights: Any, x: Any, labels: Any) -> Any:
        return -jnp.take_along_axis(
            jax.nn.log_softmax(network(weights, x)), labels[:, None], 1
        ).mean()

    def residual(weights: Any, t: Any) -> Any:
        slope = jax.grad(lambda s: network(weights, s).sum())
        return jnp.square(jax.grad(lambda s: slope(s).sum())(t) + network(weights, t)).mean()

    @partial(jax.jit, donate_argnums=0)
    def update(state: Any, *batch: Any) -> Any:
        weights, means, squares, count = state
        loss, gradients = jax.value_and_grad(
            classification if case.work == "train_step" else residual
        )(weights, *batch)
        count += 1
        means = [0.9 * m + 0.1 * g for m, g in zip(means, gradients)]
        squares = [0.999 * v + 0.001 * g * g for v, g in zip(squares, gradients)]
        size, scale = RATE / (1 - 0.9**count), 1 / jnp.sqrt(1 - 0.999**count)
        weights = [
            w - size * m / (jnp.sqrt(v) * scale + 1e-8) for w, m, v in zip(weights, means, squares)
        ]
        return (weights, means, squares, count), loss

    state = (
        params,
        [jnp.zeros_like(p) for p in params],
        [jnp.zeros_like(p) for p in params],
        jnp.zeros(()),
    )

    def run() -> Any:
        nonlocal state
        state, loss = update(state, *data)
        return loss

    return run
