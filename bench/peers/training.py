"""Training steps at their best: fused Adam in PyTorch; one jitted, donating function in JAX."""
from functools import partial
from typing import Any, Callable

import jax
import jax.numpy as jnp
import torch
import torch.nn.functional as F
from case import Case
from layers import convnet_loss, perceptron, sequence_loss, transformer_loss
from network_cases import OPTIMIZERS

RATE = 1e-3
jax.config.update("jax_enable_x64", True)


def torch_training(case: Case, operands: list[Any]) -> Callable[[], Any]:
    params = [x for x in operands if x.requires_grad]
    kind = OPTIMIZERS[case.numbers[2] if case.work == "train_step" and case.numbers[2:] else 0]
    # RMSprop has no fused form.
    optimizer = getattr(torch.optim, kind)(
        params, RATE, **{"foreach" if kind == "RMSprop" else "fused": True}
    )

    def network(x: Any) -> Any:
        return perceptron(x, params, case.numbers[0])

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

    start = [param.detach().clone() for param in params]

    def lbfgs() -> Any:
        for param, value in zip(params, start):
            param.data.copy_(value)
        search = torch.optim.LBFGS(params, line_search_fn="strong_wolfe")

        def objective() -> Any:
            search.zero_grad()
            loss = F.cross_entropy(network(operands[0]), operands[1])
            loss.backward()
            return loss

        search.step(objective)
        return params[0]

    x, target = operands[:2]
    works: dict[str, Callable[[], Any]] = {
        "train_step": train_step,
        "epoch": epoch,
        "residual_step": residual_step,
        "lbfgs": lbfgs,
        "gru": lambda: descend(sequence_loss("gru", x, target, params)),
        "lstm": lambda: descend(sequence_loss("lstm", x, target, params)),
        "convnet": lambda: descend(convnet_loss(x, target, params, *case.numbers)),
        "transformer": lambda: descend(transformer_loss(x, target, params, *case.numbers)),
    }
    return works[case.work]


def jax_training(case: Case, arrays: list[Any]) -> Callable[[], Any]:
    data = [
        jnp.asarray(a, "i4" if operand.dtype == "i64" else None)
        for a, operand in zip(arrays, case.operands)
        if not operand.learns
    ]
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
        jnp.zeros((), params[0].dtype),
    )

    def run() -> Any:
        nonlocal state
        state, loss = update(state, *data)
        return loss

    return run
