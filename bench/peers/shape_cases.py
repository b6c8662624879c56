"""The cases of `shapes`: one operation each, in GDL and in PyTorch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import torch
import torch.nn.functional as F

Shape = Sequence[int]


@dataclass(frozen=True)
class ShapeCase:
    """`twin` takes the tensors in the order `data`, `weights`, `indices`. Every float tensor gets a gradient."""

    name: str
    about: str
    gdl: str
    twin: Callable[..., torch.Tensor]
    data: Mapping[str, Shape]
    weights: Mapping[str, Shape] = field(default_factory=dict)
    indices: Mapping[str, tuple[Shape, int]] = field(default_factory=dict)  # each with the size of its axis
    layer: str = ""  # the module that has the weights, as `net`; they are then drawn small
    image: bool = False  # x is stored channels-last, as between layers; PyTorch also tries its default format


def _by(shape: Shape) -> str:
    return " x ".join(map(str, shape))


def conv(name: str, x: Shape, outputs: int, kernel: int, **options: int) -> ShapeCase:
    rank = len(x) - 2
    about = ", ".join([f"{_by(x)} to {outputs}", f"kernel {kernel}", *(f"{k} {v}" for k, v in options.items())])
    options["padding"] = options.get("dilation", 1) * (kernel - 1) // 2
    weight = [outputs, x[1] // options.get("groups", 1), *[kernel] * rank]
    gdl = f"conv(x, w, {', '.join(f'{k} = {v}' for k, v in options.items())})"
    return ShapeCase(
        name, about, gdl, partial(getattr(F, f"conv{rank}d"), **options), {"x": x}, {"w": weight}, image=True
    )


def transposed(name: str, x: Shape, outputs: int) -> ShapeCase:
    return ShapeCase(
        name,
        f"{_by(x)} to {outputs}, kernel 4, stride 2",
        "conv_transpose(x, w, stride = 2, padding = 1)",
        partial(F.conv_transpose2d, stride=2, padding=1),
        {"x": x},
        {"w": [x[1], outputs, 4, 4]},
        image=True,
    )


def product(name: str, a: Shape, b: Shape) -> ShapeCase:
    return ShapeCase(name, f"{_by(a)} by {_by(b)}", "a @ b", torch.matmul, {"a": a, "b": b})


def unary(name: str, x: Shape, gdl: str, twin: Callable[..., torch.Tensor], image: bool = False) -> ShapeCase:
    return ShapeCase(name, f"`{gdl}`, {_by(x)}", gdl, twin, {"x": x}, image=image)


def indexed(name: str, gdl: str, twin: Callable[..., torch.Tensor], i: Shape, size: int, **data: Shape) -> ShapeCase:
    return ShapeCase(name, f"`{gdl}`, {_by(data['x'])} at {_by(i)}", gdl, twin, data, indices={"i": (i, size)})


def recurrent(kind: str, x: Shape, hidden: int, layers: int) -> ShapeCase:
    module = getattr(torch.nn, kind)(x[-1], hidden, num_layers=layers)
    shapes = {name: tuple(weight.shape) for name, weight in module.named_parameters()}

    def twin(x: torch.Tensor, *weights: torch.Tensor) -> torch.Tensor:
        result: torch.Tensor = torch.func.functional_call(module, dict(zip(shapes, weights)), x)[0]
        return result

    return ShapeCase(
        kind.lower(),
        f"{_by(x)} to {hidden}, {layers} layers",
        "net(x)[0]",
        twin,
        {"x": x},
        {f"net.{name}": shape for name, shape in shapes.items()},
        layer=f"{kind}({x[-1]}, {hidden}, num_layers = {layers})",
    )


BOX = [127, 255, 129]

CASES = [
    conv("depthwise-3", [8, 144, 56, 56], 144, 3, groups=144),
    conv("depthwise-7", [8, 384, 14, 14], 384, 7, groups=384),
    conv("depthwise-strided", [8, 96, 56, 56], 96, 3, stride=2, groups=96),
    conv("depthwise-times-2", [8, 64, 28, 28], 128, 3, groups=64),
    conv("depthwise-1d", [8, 256, 512], 256, 31, groups=256),
    conv("groups-of-4", [8, 128, 28, 28], 128, 3, groups=32),
    conv("groups-of-8", [8, 256, 28, 28], 256, 3, groups=32),
    conv("groups-of-16", [8, 512, 14, 14], 512, 3, groups=32),
    conv("grouped-1x1", [8, 240, 28, 28], 240, 1, groups=3),
    conv("strided", [8, 64, 56, 56], 128, 3, stride=2),
    conv("stem", [4, 3, 224, 224], 64, 7, stride=2),
    conv("dilated", [4, 64, 33, 33], 64, 3, dilation=4),
    conv("to-3", [4, 64, 64, 64], 3, 3),
    conv("conv-5x5", [64, 6, 14, 14], 16, 5),
    conv("conv-odd", [5, 37, 29, 31], 53, 3),
    conv("conv-1d", [8, 64, 1000], 96, 5),
    conv("conv-3d", [2, 16, 16, 28, 28], 32, 3),
    transposed("transposed", [8, 128, 16, 16], 64),
    transposed("transposed-to-3", [16, 64, 32, 32], 3),
    product("one-row", [1, 2048], [2048, 2048]),
    product("eight-rows", [8, 1024], [1024, 2048]),
    product("three-columns", [20000, 256], [256, 3]),
    product("shallow", [2000, 5], [5, 1000]),
    product("long-sum", [24, 50000], [50000, 24]),
    product("product-odd", [509, 383], [383, 521]),
    product("batched", [48, 100, 40], [48, 40, 100]),
    product("batched-tiny", [20000, 4, 4], [20000, 4, 4]),
    product("batched-vectors", [512, 1, 64], [512, 64, 128]),
    recurrent("GRU", [100, 32, 128], 256, 2),
    recurrent("LSTM", [100, 32, 128], 256, 2),
    unary("sum-first", BOX, "sum(x, 0)", lambda x: x.sum(0)),
    unary("sum-middle", BOX, "sum(x, 1)", lambda x: x.sum(1)),
    unary("sum-last", BOX, "sum(x, 2)", lambda x: x.sum(2)),
    unary("sum-short-rows", [1000000, 3], "sum(x, 1)", lambda x: x.sum(1)),
    unary("sum-few-columns", [1000000, 3], "sum(x, 0)", lambda x: x.sum(0)),
    unary("max-first", BOX, "max(x, 0)", lambda x: x.max(0).values),
    unary("max-last", BOX, "max(x, 2)", lambda x: x.max(2).values),
    unary("softmax-middle", BOX, "softmax(x, 1)", lambda x: x.softmax(1)),
    unary("cumsum-last", BOX, "cumsum(x, 2)", lambda x: x.cumsum(2)),
    unary("max-pool", [8, 64, 57, 57], "max_pool(x, 3, 2, 1)", lambda x: F.max_pool2d(x, 3, 2, 1), image=True),
    indexed("gather-rows", "x[i]", lambda x, i: F.embedding(i, x), [20000], 10000, x=[10000, 100]),
    indexed("gather-elements", "gather(x, 1, i)", lambda x, i: x.gather(1, i), [2000, 300], 999, x=[2000, 999]),
    indexed(
        "scatter-add",
        "scatter_add(x, 0, i, s)",
        lambda x, s, i: x.scatter_add(0, i, s),
        [20000, 33],
        5000,
        x=[5000, 33],
        s=[20000, 33],
    ),
]
