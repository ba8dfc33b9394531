"""Writes what PyTorch computes to fixtures/, which the tests read in its place.

    python tests/nn/make_fixtures.py

A line is `case name dtype rank dims... values...`. Everything is computed in f64, from starting
values that are multiples of 1/256, so that f32 starts from the very same ones.
"""
import pathlib

import torch
import torch.nn.functional as F
from torch import nn, optim
from torch.nn.attention import SDPBackend, sdpa_kernel

STEPS = 20
torch.set_default_dtype(torch.float64)


def real(*shape):
    return torch.randn(shape)


def chance(*shape):
    return torch.rand(shape) * 0.9 + 0.05


def whole(*values):
    return torch.tensor(values)


def lines(case, prefix, tensors):
    for name, tensor in tensors.items():
        kind = {torch.float64: "f64", torch.int64: "i64", torch.bool: "bool"}[tensor.dtype]
        values = ["%.12g" % value for value in tensor.flatten().tolist()]
        sizes = map(str, [tensor.dim(), *tensor.shape])
        yield " ".join([case, prefix + name, kind, *sizes, *values])


def assemble(layer, data):
    """One module for the layer and its data. Floats are trained too, unless named fixed*."""
    model = nn.Module()
    model.data = nn.Module()
    for name, tensor in data.items():
        if tensor.is_floating_point() and not name.startswith("fixed"):
            model.data.register_parameter(name, nn.Parameter(tensor))
        else:
            model.data.register_buffer(name, tensor)
    model.layer = layer
    with torch.no_grad():
        for parameter in layer.parameters() if layer else []:
            parameter += torch.randn(parameter.shape) / 4
        for tensor in model.state_dict().values():
            if tensor.is_floating_point():
                tensor.copy_((tensor * 256).round() / 256)
    return model


def objective(output):
    return torch.sin(output.flatten() + torch.arange(output.numel())).sum()


def function_case(case, layer, function, **data):
    model = assemble(layer, data)
    params = dict(model.named_parameters())

    def forward():
        return function(model.data, layer) if function else layer(model.data.x)

    yield from lines(case, "start/", model.state_dict())
    output = forward()
    slopes = torch.autograd.grad(objective(output), list(params.values()), create_graph=True)
    bends = torch.autograd.grad(sum(map(objective, slopes)), list(params.values()))
    yield from lines(case, "", {"output": output})
    yield from lines(case, "slope/", dict(zip(params, slopes)))
    yield from lines(case, "bend/", dict(zip(params, bends)))
    sgd = optim.SGD(params.values(), lr=2 ** -10, momentum=0.5)
    losses = []
    for _ in range(STEPS):
        sgd.zero_grad()
        losses.append(objective(forward()))
        losses[-1].backward()
        sgd.step()
    yield from lines(case, "end/", model.state_dict())
    model.eval()
    yield from lines(case, "", {"losses": torch.stack(losses), "evaluated": objective(forward())})


def joined(*tensors):
    return torch.cat([tensor.flatten() for tensor in tensors])


def run_lstm(d, layer):
    output, states = layer(d.x, (d.h, d.c))
    return joined(output, *states)


def run_lstm_cell(d, _):
    cell = nn.LSTMCell(2, 2)
    weights = dict(weight_ih=d.wi, weight_hh=d.wh, bias_ih=d.bi, bias_hh=d.bh)
    return joined(*torch.func.functional_call(cell, weights, (d.x, (d.h, d.c))))


def layer_cases():
    ahead = torch.ones(3, 3, dtype=torch.bool).triu(1)
    seen = whole(1, 0, 1, 1, 0, 1, 1, 0).bool().reshape(2, 1, 1, 4)
    return [
        ("linear", nn.Linear(3, 2), None, dict(x=real(2, 2, 3))),
        ("mlp", nn.Sequential(nn.Linear(2, 3), nn.GELU(), nn.Linear(3, 3), nn.GELU(),
                              nn.Linear(3, 1)), None, dict(x=real(4, 2))),
        ("embedding", nn.Embedding(4, 3, padding_idx=1), None,
         dict(x=whole(3, 1, 0, 3, 3, 1).reshape(2, 3))),
        ("layer_norm", nn.LayerNorm((2, 3)), None, dict(x=real(3, 2, 3))),
        ("bare_layer_norm", None, lambda d, _: F.layer_norm(d.x, (5,)), dict(x=real(2, 5))),
        ("rms_norm", nn.RMSNorm(5, eps=1e-3), None, dict(x=real(3, 5))),
        ("batch_norm_1d", nn.BatchNorm1d(3), None, dict(x=real(5, 3))),
        ("batch_norm_2d", nn.BatchNorm2d(2, momentum=0.3), None, dict(x=real(2, 2, 2, 3))),
        ("frozen_batch_norm", None,
         lambda d, _: F.batch_norm(d.x, d.fixed_mean, d.fixed_variance, d.w, d.b),
         dict(x=real(2, 2, 4), fixed_mean=real(2), fixed_variance=chance(2), w=real(2), b=real(2))),
        ("conv1d", nn.Conv1d(4, 2, 3, stride=2, padding=3, dilation=2, groups=2), None,
         dict(x=real(2, 4, 5))),
        ("conv2d", nn.Conv2d(2, 2, (3, 2), stride=(1, 2), padding=(1, 0), dilation=(1, 2)), None,
         dict(x=real(2, 2, 3, 5))),
        ("depthwise", nn.Conv2d(3, 3, 2, padding=(0, 1), groups=3, bias=False), None,
         dict(x=real(3, 3, 2))),
        ("max_pool1d", None, lambda d, _: F.max_pool1d(d.x, 3, 2, 1), dict(x=real(1, 2, 7))),
        ("max_pool2d", None, lambda d, _: F.max_pool2d(d.x, (2, 3), ceil_mode=True),
         dict(x=real(2, 1, 3, 4))),
        ("tied_max_pool", None, lambda d, _: F.max_pool2d(d.x, 2), dict(x=torch.ones(1, 2, 4))),
        ("avg_pool1d", None, lambda d, _: F.avg_pool1d(d.x, 3, 2, 1, count_include_pad=False),
         dict(x=real(2, 7))),
        ("avg_pool2d", None, lambda d, _: F.avg_pool2d(d.x, (3, 2), (2, 2), (1, 1), ceil_mode=True),
         dict(x=real(1, 2, 4, 3))),
        ("gru", nn.GRU(2, 3), lambda d, layer: joined(*layer(d.x, d.h)),
         dict(x=real(4, 2, 2), h=real(1, 2, 3))),
        ("deep_gru", nn.GRU(1, 2, 2, bias=False, batch_first=True, bidirectional=True),
         lambda d, layer: layer(d.x)[0], dict(x=real(2, 3, 1))),
        ("lstm", nn.LSTM(2, 2), run_lstm, dict(x=real(4, 2, 2), h=real(1, 2, 2), c=real(1, 2, 2))),
        ("deep_lstm", nn.LSTM(2, 1, 2, bidirectional=True), run_lstm,
         dict(x=real(3, 2, 2), h=real(4, 2, 1), c=real(4, 2, 1))),
        ("gru_cell", None, lambda d, _: torch.gru_cell(d.x, d.h, d.wi, d.wh, d.bi, d.bh),
         dict(x=real(2, 2), h=real(2, 2), wi=real(6, 2), wh=real(6, 2), bi=real(6), bh=real(6))),
        ("lstm_cell", None, run_lstm_cell,
         dict(x=real(1, 2), h=real(1, 2), c=real(1, 2), wi=real(8, 2), wh=real(8, 2), bi=real(8),
              bh=real(8))),
        ("attention", None,
         lambda d, _: F.scaled_dot_product_attention(d.q, d.k, d.v, d.mask, scale=0.25),
         dict(q=real(2, 2, 3), k=real(2, 3, 3), v=real(2, 3, 2), mask=real(2, 3))),
        ("oblong_causal", None,
         lambda d, _: F.scaled_dot_product_attention(d.q, d.k, d.k, is_causal=True),
         dict(q=real(2, 4, 2), k=real(2, 3, 2))),
        ("causal_heads", nn.MultiheadAttention(4, 2, batch_first=True),
         lambda d, layer: layer(d.x, d.x, d.x, attn_mask=ahead)[0], dict(x=real(2, 3, 4))),
        ("cross_heads", nn.MultiheadAttention(2, 2, bias=False, batch_first=True),
         lambda d, layer: layer(d.q, d.k, d.v, key_padding_mask=~d.mask[:, 0, 0])[0],
         dict(q=real(2, 2, 2), k=real(2, 4, 2), v=real(2, 4, 2), mask=seen)),
    ]


def loss_cases():
    def pair():
        return dict(x=real(3, 3), y=real(3, 3))

    def binary(**more):
        return dict(x=real(3, 2) * 3, y=chance(3, 2), **more)

    def classes(y):
        return dict(x=real(4, 3), y=y, fixed_weight=chance(3))

    cases = [
        ("mse", lambda d: F.mse_loss(d.x, d.y), pair()),
        ("mse_each", lambda d: F.mse_loss(d.x, d.y, reduction="none"), pair()),
        ("l1", lambda d: F.l1_loss(d.x, d.y, reduction="sum"), pair()),
        ("huber", lambda d: F.huber_loss(d.x, d.y, delta=0.8), pair()),
        ("binary", lambda d: F.binary_cross_entropy_with_logits(d.x, d.y), binary()),
        ("weighted_binary",
         lambda d: F.binary_cross_entropy_with_logits(d.x, d.y, d.fixed_weight, reduction="none",
                                                      pos_weight=d.fixed_positive),
         binary(fixed_weight=chance(3, 1), fixed_positive=chance(2) * 4)),
        ("labels", lambda d: F.cross_entropy(d.x, d.y), classes(whole(2, 0, 1, 2))),
        ("weighted_labels", lambda d: F.cross_entropy(d.x, d.y, d.fixed_weight),
         classes(whole(2, 0, 1, 2))),
        ("ignored_labels", lambda d: F.cross_entropy(d.x, d.y), classes(whole(2, -100, 1, 0))),
        ("smoothed_labels",
         lambda d: F.cross_entropy(d.x, d.y, d.fixed_weight, ignore_index=1, label_smoothing=0.2),
         classes(whole(2, 0, 1, 2))),
        ("pixel_labels", lambda d: F.cross_entropy(d.x, d.y, reduction="none", label_smoothing=0.1),
         dict(x=real(2, 3, 2), y=whole(0, 2, 1, 1).reshape(2, 2))),
        ("soft_labels", lambda d: F.cross_entropy(d.x, d.y, d.fixed_weight, label_smoothing=0.2),
         classes(chance(4, 3))),
        ("kl", lambda d: F.kl_div(d.x, d.y, reduction="batchmean"),
         dict(x=real(2, 4), y=chance(2, 4))),
        ("log_kl", lambda d: F.kl_div(d.x, d.y, reduction="sum", log_target=True), pair()),
    ]
    return [(name, None, lambda d, _, loss=loss: loss(d), data) for name, loss, data in cases]


def optimizer_case(case, make, schedule=None, clip=None):
    layer = nn.Sequential(nn.Linear(2, 7), nn.Tanh(), nn.Linear(7, 3))
    model = assemble(layer, dict(fixed_x=real(12, 2), fixed_y=real(12, 3)))
    yield from lines(case, "start/", model.state_dict())
    optimizer = make(list(layer.parameters()))
    scheduler = schedule(optimizer) if schedule else None

    def closure():
        optimizer.zero_grad()
        loss = F.mse_loss(layer(model.data.fixed_x), model.data.fixed_y)
        loss.backward()
        if clip:
            clip(layer.parameters())
        return loss

    losses = []
    for _ in range(STEPS):
        losses.append(optimizer.step(closure))
        if scheduler:
            scheduler.step()
    yield from lines(case, "end/layer.", layer.state_dict())
    yield from lines(case, "", {"losses": torch.stack(losses)})


def optimizer_cases():
    schedules = optim.lr_scheduler

    def sgd(params):
        return optim.SGD(params, 0.1)

    def warm_then_cosine(optimizer):
        parts = [schedules.LinearLR(optimizer, 1 / 5, total_iters=4),
                 schedules.CosineAnnealingLR(optimizer, 15, eta_min=0.01)]
        return schedules.SequentialLR(optimizer, parts, [5])

    return [
        ("sgd", sgd),
        ("momentum", lambda p: optim.SGD(p, 0.1, 0.8, dampening=0.25, weight_decay=0.05)),
        ("nesterov", lambda p: optim.SGD(p, 0.1, 0.9, nesterov=True)),
        ("adam", lambda p: optim.Adam(p, 0.02)),
        ("amsgrad", lambda p: optim.Adam(p, 0.02, (0.8, 0.7), 1e-3, 0.1, amsgrad=True)),
        ("adamw", lambda p: optim.AdamW(p, 0.02)),
        ("rmsprop", lambda p: optim.RMSprop(p, 0.01)),
        ("centered", lambda p: optim.RMSprop(p, 0.01, 0.9, 1e-3, 0.1, 0.5, centered=True)),
        ("lbfgs", lambda p: optim.LBFGS(p, 0.25, max_iter=2, max_eval=5, history_size=4)),
        ("wolfe", lambda p: optim.LBFGS(p, 1, max_iter=2, max_eval=30, history_size=5,
                                        line_search_fn="strong_wolfe")),
        ("overshoot", lambda p: optim.LBFGS(p, 40, max_iter=1, max_eval=30,
                                            line_search_fn="strong_wolfe")),
        ("undershoot", lambda p: optim.LBFGS(p, 0.002, max_iter=1, max_eval=30,
                                             line_search_fn="strong_wolfe")),
        ("step_decay", sgd, lambda optimizer: schedules.StepLR(optimizer, 6, 0.5)),
        ("warm_cosine", sgd, warm_then_cosine),
        ("clip_norm", sgd, None, lambda p: nn.utils.clip_grad_norm_(p, 0.5)),
        ("clip_value", sgd, None, lambda p: nn.utils.clip_grad_value_(p, 0.05)),
    ]


def write(name, cases):
    text = [line for case in cases for line in case]
    (pathlib.Path(__file__).parent / "fixtures" / name).write_text("\n".join(text) + "\n")


if __name__ == "__main__":
    with sdpa_kernel(SDPBackend.MATH):
        for file, table in [("layers.txt", layer_cases), ("losses.txt", loss_cases)]:
            torch.manual_seed(0)
            write(file, (function_case(*case[:3], **case[3]) for case in table()))
    torch.manual_seed(0)
    write("optimizers.txt", (optimizer_case(*case) for case in optimizer_cases()))
