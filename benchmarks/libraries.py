"""Operations of Liger-Kernel and flash-linear-attention, captured with no GPU, against PyTorch.

Neither is a dependency: `pip install liger-kernel flash-linear-attention`, and then
`python -m benchmarks.libraries [NAME ...]`. Each runs forward and backward.
"""

import sys
import time
from itertools import chain
from unittest.mock import patch

import torch
from torch.nn import functional

import layout_explorer as lx

ROWS, WIDTH, WORDS = 8, 256, 500
LENGTH, HEADS, HEAD = 128, 2, 64
TOLERANCE = 0.02  # of the largest value: a product of floats is made in tf32


def numbers(*shape):
    return torch.randn(*shape, requires_grad=True)


def rms_norm(x, weights=1):
    return x * (x.square().mean(-1, keepdim=True) + 1e-6).rsqrt() * weights


def rotated(x, cos, sin):
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat((-second, first), -1) * sin


def liger():
    """Each is its name, the call, PyTorch's equal, and their arguments."""
    from liger_kernel import transformers as modules
    from liger_kernel.transformers import functional as ops

    x, y, row = numbers(ROWS, WIDTH), numbers(ROWS, WIDTH), numbers(WIDTH)
    words = torch.randint(WIDTH, (ROWS,))
    q, k = numbers(1, HEADS, 16, HEAD), numbers(1, HEADS, 16, HEAD)
    angles = torch.randn(1, 16, HEAD // 2).repeat(1, 1, 2)
    cos, sin, p = angles.cos(), angles.sin(), y.detach().softmax(-1)
    yield "rms_norm", lambda x, w: ops.liger_rms_norm(x, w, 1e-6), rms_norm, (x, row)
    yield (
        "layer_norm",
        lambda x, w, b: ops.liger_layer_norm(x, w, b, 1e-5),
        lambda x, w, b: functional.layer_norm(x, (WIDTH,), w, b),
        (x, row, numbers(WIDTH)),
    )
    yield (
        "group_norm",
        lambda x, w, b: ops.liger_group_norm(x, w, b, 8, 2, 1e-5),
        lambda x, w, b: functional.group_norm(x, 2, w, b),
        (numbers(2, 8, 128), numbers(8), numbers(8)),
    )
    yield (
        "fused_add_rms_norm",
        lambda x, y, w: sum(ops.liger_fused_add_rms_norm(x, y, w, 1e-6)),
        lambda x, y, w: rms_norm(x + y, w) + x + y,
        (x, y, row),
    )
    with patch("liger_kernel.ops.dyt.infer_device", lambda: "cuda"):  # it knows no CPU
        yield (
            "dyt",
            ops.liger_dyt,
            lambda x, alpha, gamma, beta: gamma * (alpha * x).tanh() + beta,
            (x, numbers(1), row, numbers(WIDTH)),
        )
    yield "swiglu", ops.liger_swiglu, lambda a, b: functional.silu(a) * b, (x, y)
    yield "geglu", ops.liger_geglu, lambda a, b: functional.gelu(a, approximate="tanh") * b, (x, y)
    yield "softmax", ops.liger_softmax, lambda x: x.softmax(-1), (x,)
    yield (
        "rope",
        lambda q, k: sum(ops.liger_rope(q, k, cos, sin)),
        lambda q, k: rotated(q, cos, sin) + rotated(k, cos, sin),
        (q, k),
    )
    yield "cross_entropy", modules.LigerCrossEntropyLoss(), functional.cross_entropy, (x, words)
    yield (
        "fused_linear_cross_entropy",
        modules.LigerFusedLinearCrossEntropyLoss(),
        lambda weights, x, words: functional.cross_entropy(x @ weights.T, words),
        (numbers(WORDS, WIDTH), x, words),
    )
    yield (
        "kl_div",
        lambda x: modules.LigerKLDIVLoss(reduction="batchmean")(x.log_softmax(-1), p),
        lambda x: functional.kl_div(x.log_softmax(-1), p, reduction="batchmean"),
        (x,),
    )
    yield (
        "tvd",
        lambda x: modules.LigerTVDLoss()(x.softmax(-1), p),
        lambda x: (x.softmax(-1) - p).abs().sum() / 2 / ROWS,
        (x,),
    )


def recurrence(q, k, v, decay=None, beta=None):
    """Linear attention a token at a time. With `beta` it is the delta rule."""
    state, outputs = torch.zeros(len(q), HEADS, HEAD, HEAD), []
    for t in range(q.shape[1]):
        if decay is not None:
            state = state * decay[:, t].exp().reshape(len(q), HEADS, -1, 1)
        value = v[:, t]
        if beta is not None:
            value = beta[:, t, :, None] * (value - (k[:, t, :, :, None] * state).sum(-2))
        state = state + k[:, t, :, :, None] * value[:, :, None]
        outputs.append((q[:, t, :, :, None] * state).sum(-2) * HEAD**-0.5)
    return torch.stack(outputs, 1)


def fla():
    from fla import ops
    from fla.modules import activations
    from fla.modules.fused_cross_entropy import cross_entropy_loss
    from fla.modules.norm.l2norm import l2norm
    from fla.modules.norm.layernorm import rms_norm as their_rms_norm

    x, y, row = numbers(ROWS, WIDTH), numbers(ROWS, WIDTH), numbers(WIDTH)
    q, v = numbers(1, LENGTH, HEADS, HEAD), numbers(1, LENGTH, HEADS, HEAD)
    k = functional.normalize(torch.randn(q.shape), dim=-1).requires_grad_()
    by_head = (-torch.rand(1, LENGTH, HEADS) / 8).requires_grad_()
    by_key = (-torch.rand(q.shape) / 8).requires_grad_()
    beta = torch.rand(1, LENGTH, HEADS, requires_grad=True)

    def output_of(operation):
        return lambda *args: operation(*args)[0]

    yield "rms_norm", lambda x, w: their_rms_norm(x, w, None, eps=1e-6), rms_norm, (x, row)
    yield "l2norm", l2norm, lambda x: functional.normalize(x, dim=-1), (x,)
    yield "swiglu", activations.swiglu, lambda a, b: functional.silu(a) * b, (x, y)
    words = torch.randint(WIDTH, (ROWS,))
    yield (  # its module refuses a tensor on the CPU, and its function does not
        "cross_entropy",
        lambda *args: cross_entropy_loss(*args)[0].mean(),
        functional.cross_entropy,
        (x, words),
    )
    for name, args in {"simple_gla": (q, k, v, by_head), "gla": (q, k, v, by_key)}.items():
        for kind in ("chunk", "fused_recurrent"):
            yield f"{kind}_{name}", output_of(getattr(ops, f"{kind}_{name}")), recurrence, args
    yield (
        "fused_recurrent_delta_rule",
        output_of(ops.fused_recurrent_delta_rule),
        lambda q, k, v, beta: recurrence(q, k, v, None, beta),
        (q, k, v, beta),
    )
    args = (q, k, v, by_head, beta)
    yield "chunk_gated_delta_rule", output_of(ops.chunk_gated_delta_rule), recurrence, args
    yield (
        "parallel_attn",
        lambda *args: ops.parallel_attn(*(each.half() for each in args)).float(),
        lambda *args: functional.scaled_dot_product_attention(
            *(each.transpose(1, 2) for each in args), is_causal=True
        ).transpose(1, 2),
        (q, k, v),
    )


def with_gradients(function, args):
    own = [each.detach().clone().requires_grad_(each.requires_grad) for each in args]
    result = function(*(each.clone() for each in own))
    kept = result.detach().clone()
    result.backward(torch.linspace(1, 2, result.numel()).reshape(result.shape))
    return [kept, *(each.grad for each in own if each.requires_grad)]


def measure(name, theirs, reference, args):
    start = time.perf_counter()
    with lx.capture("sm80") as launches:
        results = with_gradients(theirs, args)
    pairs = zip(results, with_gradients(reference, args), strict=True)
    error = torch.stack([(got - wanted).abs().max() / wanted.abs().max() for got, wanted in pairs])
    accesses = [row for report in launches for row in report.rows if row.unit or row.is_unknown]
    counted = sum(not row.is_unknown for row in accesses)
    hazards = sorted({hazard.code for report in launches for hazard in report.hazards})
    print(
        f"{name}: {'equal' if error.max() < TOLERANCE else 'DIFFERENT'} ({error.max():.0e}), "
        f"{len(launches)} launches, {counted} of {len(accesses)} accesses counted, "
        f"hazards {hazards}, {time.perf_counter() - start:.1f} s",
        flush=True,
    )
    return launches


if __name__ == "__main__":
    torch.manual_seed(0)
    for library in (liger, fla):
        cases = library()
        with lx.capture("sm80"):  # a library may ask about the card as it is imported
            first = next(cases)
        for title, *case in chain([first], cases):
            if not sys.argv[1:] or title in sys.argv:
                measure(f"{library.__name__} {title}", *case)
