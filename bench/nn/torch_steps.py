"""PyTorch's side of layers.py: eager mode with its fused attention, RNN cells and Adam."""
import math
from typing import Any, Callable

import torch
import torch.nn.functional as F
from torch import nn

Work = Callable[[], Any]
FORMATS = {"": torch.contiguous_format, "channels last": torch.channels_last}


def layouts(kind: str) -> list[str]:
    return list(FORMATS) if kind in ("convnet", "conv", "pool", "batch_norm") else [""]


def waves(shape: Any, phase: float) -> Any:
    angles = torch.arange(math.prod(shape), dtype=torch.float64).square() * 0.37 + phase
    return angles.sin().reshape(shape).float()


def classes(shape: Any, phase: float, count: int) -> Any:
    return (waves(shape, phase).abs() * (count - 0.5)).long()


def filled(*parts: Any) -> list[Any]:
    """The parameters of modules, in order, set to the values that steps.c uses."""
    params = [p for part in parts for p in ([part] if torch.is_tensor(part) else part.parameters())]
    for i, param in enumerate(params):
        param.data.copy_(waves(param.shape, i) / math.sqrt(param.numel() / len(param)))
    return params


def training(params: list[Any], loss: Work) -> Work:
    adam = torch.optim.Adam(params, 1e-4, fused=True)

    def step() -> Any:
        adam.zero_grad()
        value = loss()
        value.backward()
        adam.step()
        return value
    return step


def attend(layer: Any, x: Any) -> Any:
    """What nn.MultiheadAttention computes, without its overhead."""
    packed = F.linear(x, layer.in_proj_weight, layer.in_proj_bias)
    heads = (t.unflatten(2, (layer.num_heads, -1)).transpose(1, 2) for t in packed.chunk(3, 2))
    mixed = F.scaled_dot_product_attention(*heads, is_causal=True)
    return layer.out_proj(mixed.transpose(1, 2).flatten(2))


def transformer(batch: int, context: int, width: int, heads: int, depth: int, gelu: int) -> Work:
    positions, tokens = nn.Parameter(torch.empty(context, width)), nn.Embedding(96, width)
    blocks = [nn.ModuleList([
        nn.LayerNorm(width), nn.MultiheadAttention(width, heads),
        nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 4 * width),
                      nn.GELU() if gelu else nn.ReLU(), nn.Linear(4 * width, width))
    ]) for _ in range(depth)]
    head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 96))
    text, target = classes((batch, context), 0, 96), classes((batch * context,), 1, 96)

    def loss() -> Any:
        x = tokens(text) + positions
        for norm, attention, mlp in blocks:
            x = x + attend(attention, norm(x))
            x = x + mlp(x)
        return F.cross_entropy(head(x.flatten(0, 1)), target)
    return training(filled(positions, tokens, *blocks, head), loss)


def convnet(layout: Any, batch: int, colours: int, side: int, first: int, second: int,
            kernel: int) -> Work:
    net = nn.Sequential(
        nn.Conv2d(colours, first, kernel, padding=kernel // 2), nn.MaxPool2d(2), nn.ReLU(),
        nn.Conv2d(first, second, kernel, padding=kernel // 2), nn.MaxPool2d(2), nn.ReLU(),
        nn.Flatten(), nn.Linear(second * (side // 4) ** 2, 128), nn.ReLU(), nn.Linear(128, 10),
    ).to(memory_format=layout)
    x = waves((batch, colours, side, side), 0).to(memory_format=layout)
    target = classes((batch,), 1, 10)
    return training(filled(net), lambda: F.cross_entropy(net(x), target))


def sequence(kind: str, steps: int, batch: int, inputs: int, hidden: int) -> Work:
    layer = (nn.GRU if kind == "gru" else nn.LSTM)(inputs, hidden)
    x, target = waves((steps, batch, inputs), 0), waves((steps, batch, hidden), 1)
    return training(filled(layer), lambda: F.mse_loss(layer(x)[0], target))


def gru_cell(batch: int, inputs: int, hidden: int) -> Work:
    weights = [p.detach() for p in filled(nn.GRUCell(inputs, hidden))]
    x, state = waves((batch, inputs), 0), waves((batch, hidden), 1)
    return lambda: torch.gru_cell(x, state, *weights)


def one_layer(kind: str, n: list[int], layout: Any) -> Work:
    """Forwards and backwards. The sizes are those of the input, and then the layer's own."""
    layers: dict[str, tuple[int, Work]] = {
        "conv": (4, lambda: nn.Conv2d(n[1], n[3], n[4], n[5], n[4] // 2, groups=n[6])),
        "conv1d": (3, lambda: nn.Conv1d(n[1], n[3], n[4])),
        "pool": (4, lambda: (nn.AvgPool2d if n[4] else nn.MaxPool2d)(n[3], 2, n[3] % 2)),
        "batch_norm": (4, lambda: nn.BatchNorm2d(n[1])),
        "layer_norm": (2, lambda: nn.LayerNorm(n[1])),
        "dropout": (2, lambda: nn.Dropout(0.1)),
        "attention": (3, lambda: nn.MultiheadAttention(n[2], n[3])),
        "binary_loss": (2, lambda: nn.BCEWithLogitsLoss()),
    }
    rank, make = layers[kind]
    layer = make().to(memory_format=layout)
    x = waves((n[:3] + n[2:3])[:rank], 0).to(memory_format=layout).requires_grad_()
    others = [waves(x.shape, 1).abs()] if kind == "binary_loss" else []
    inputs = [x, *filled(layer)]

    def forward() -> Any:
        return attend(layer, x) if kind == "attention" else layer(x, *others)
    cotangent = waves(forward().shape, 2).to(memory_format=layout)
    return lambda: torch.autograd.grad(forward(), inputs, cotangent)[0]


def prepare(kind: str, sizes: list[int], layout: str) -> Work:
    if kind == "transformer":
        return transformer(*sizes)
    if kind == "convnet":
        return convnet(FORMATS[layout], *sizes)
    if kind in ("gru", "lstm"):
        return sequence(kind, *sizes)
    return gru_cell(*sizes) if kind == "gru_cell" else one_layer(kind, sizes, FORMATS[layout])
