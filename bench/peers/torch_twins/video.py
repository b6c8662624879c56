"""video.gdl. The lean peer recomputes each frame's backbone.

On the CPU a frame at a time stays in cache. `torch-batched` takes all at once, as all but the lean peer do on a GPU.
"""

from collections.abc import Iterable
from functools import partial

import torch
from torch import Tensor, nn, optim
from torch.nn import functional as F

from .resnet_layers import ResNet18
from .twin import Twin


class FrameNorm(nn.BatchNorm2d):
    """Takes frames of `batch` images each, and does what a BatchNorm would do to them in turn."""

    def __init__(self, channels: int, batch: int) -> None:
        super().__init__(channels)
        self.batch = batch

    def forward(self, x: Tensor) -> Tensor:
        if len(x) == self.batch:
            return super().forward(x)
        frames = x.unflatten(0, (-1, self.batch))
        variance, mean = torch.var_mean(frames, (1, 3, 4), correction=0, keepdim=True)
        count = frames[0, :, 0].numel()
        self.track(self.get_buffer("running_mean"), mean)
        self.track(self.get_buffer("running_var"), variance * (count / (count - 1)))
        scale = self.weight[:, None, None] * (variance + self.eps).rsqrt()
        return torch.addcmul(self.bias[:, None, None] - mean * scale, frames, scale).flatten(0, 1)

    def track(self, running: Tensor, values: Tensor) -> None:
        assert self.momentum is not None
        kept, frames = 1 - self.momentum, len(values)
        ages = torch.arange(frames - 1, -1, -1, dtype=running.dtype, device=running.device)
        running.mul_(kept**frames).add_(self.momentum * kept**ages @ values.detach().flatten(1))


class Model(Twin):
    def __init__(self, sizes: dict[str, int], peer: str) -> None:
        super().__init__(peer)
        self.backbone = ResNet18(sizes["WIDTH"], norm=partial(FrameNorm, batch=sizes["B"]))
        self.cell = nn.GRUCell(8 * sizes["WIDTH"], sizes["HIDDEN"])
        self.head = nn.Linear(sizes["HIDDEN"], sizes["CLASSES"])

    def optimizer(self) -> optim.Optimizer:
        return optim.SGD(self.parameters(), lr=0.01, momentum=0.9, fused=True)

    def put_channels_first(self) -> None:
        self.backbone.put_channels_first()

    def compile_parts(self) -> None:
        self.backbone.compile()

    def features(self, video: Tensor) -> Iterable[Tensor]:
        if self.peer == "torch-batched" or (video.is_cuda and not self.lean):
            return self.backbone(video.flatten(0, 1)).unflatten(0, video.shape[:2]).unbind()
        return [self.segment(self.backbone, frame) for frame in video]

    def forward(self, video: Tensor, label: Tensor) -> Tensor:
        h = None
        for x in self.features(video):
            h = self.cell(x, h)
        return F.cross_entropy(self.head(h), label)
