"""Layers, losses and networks of them, in PyTorch's eager mode with its fused kernels."""
from typing import Any

import torch
import torch.nn.functional as F

ACTIVATIONS = torch.relu_, torch.tanh_, F.gelu

# Each takes the operands and then the numbers.
LAYERS: dict[str, Any] = {
    "conv1d": F.conv1d,
    "conv2d": lambda x, w, b, stride, padding, groups: F.conv2d(
        x, w, b, stride, padding, 1, groups
    ),
    "max_pool2d": F.max_pool2d,
    "avg_pool2d": F.avg_pool2d,
    "batch_norm": lambda x, w, b: F.batch_norm(x, None, None, w, b, True),
    "layer_norm": lambda x, w, b: F.layer_norm(x, w.shape, w, b),
    "rms_norm": lambda x, w: F.rms_norm(x, w.shape, w, 1e-5),
    "dropout": lambda x: F.dropout(x, 0.1),
    "embedding": F.embedding,
    "attention": lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True),
    "gru_cell": torch.gru_cell,
    "cross_entropy": F.cross_entropy,
    "smoothed_loss": lambda x, labels, w: F.cross_entropy(x, labels, w, label_smoothing=0.1),
    "soft_loss": F.cross_entropy,
    "binary_loss": F.binary_cross_entropy_with_logits,
    "mse_loss": F.mse_loss,
    "huber_loss": F.huber_loss,
    "kl_div": lambda x, target: F.kl_div(x, target, reduction="batchmean"),
}


def perceptron(x: Any, params: list[Any], activation: int) -> Any:
    for i in range(0, len(params) - 2, 2):
        x = ACTIVATIONS[activation](F.linear(x, params[i], params[i + 1]))
    return F.linear(x, params[-2], params[-1])


def sequence_loss(kind: str, x: Any, target: Any, params: list[Any]) -> Any:
    state = x.new_zeros(1, *target.shape[1:])
    layer = getattr(torch, kind)
    outputs = layer(
        x, state if kind == "gru" else (state, state), params, True, 1, 0, True, False, False
    )
    return F.mse_loss(outputs[0], target)


def convnet_loss(x: Any, labels: Any, params: list[Any], activation: int) -> Any:
    for weight, bias in params[0:2], params[2:4]:
        x = F.max_pool2d(F.conv2d(x, weight, bias, 1, weight.shape[-1] // 2), 2).relu_()
    return F.cross_entropy(perceptron(x.flatten(1), params[4:], activation), labels)


def transformer_loss(
    tokens: Any, labels: Any, params: list[Any], activation: int, heads: int, depth: int
) -> Any:
    x = F.embedding(tokens, params[1]) + params[0]
    for first in range(2, 2 + 12 * depth, 12):
        block = params[first : first + 12]
        packed = F.linear(LAYERS["layer_norm"](x, *block[0:2]), *block[2:4])
        split = (t.unflatten(2, (heads, -1)).transpose(1, 2) for t in packed.chunk(3, 2))
        x = x + F.linear(LAYERS["attention"](*split).transpose(1, 2).flatten(2), *block[4:6])
        x = x + perceptron(
            LAYERS["layer_norm"](x, *block[6:8]).flatten(0, 1), block[8:], activation
        ).view_as(x)
    x = LAYERS["layer_norm"](x.flatten(0, 1), *params[-4:-2])
    return F.cross_entropy(F.linear(x, *params[-2:]), labels)
