"""slide.gdl, channels last unless it is told otherwise. The lean peer recomputes each pair of convolutions."""

import torch
from torch import Tensor, nn, optim
from torch.nn import functional as F

from .twin import Twin


def twice(cin: int, cout: int) -> nn.Sequential:
    layers = nn.Sequential()
    for channels in cin, cout:
        layers.extend([nn.Conv2d(channels, cout, 3, padding=1, bias=False), nn.BatchNorm2d(cout), nn.ReLU(True)])
    return layers


class Model(Twin):
    def __init__(self, sizes: dict[str, int], peer: str) -> None:
        super().__init__(peer)
        widths = [sizes["WIDTH"] * 2**k for k in range(3)]
        self.down = nn.ModuleList([twice(3, widths[0]), *(twice(width, 2 * width) for width in widths)])
        self.up = nn.ModuleList(twice(3 * width, width) for width in widths)
        self.head = nn.Conv2d(widths[0], sizes["CLASSES"], 1)
        self.layout = torch.channels_last
        self.to(memory_format=self.layout)

    def optimizer(self) -> optim.Optimizer:
        return optim.Adam(self.parameters(), lr=1e-3, fused=True)

    def put_channels_first(self) -> None:
        self.layout = torch.contiguous_format
        self.to(memory_format=self.layout)

    def joined(self, level: int, skip: Tensor, x: Tensor) -> Tensor:
        return self.up[level](torch.cat([skip, F.interpolate(x, scale_factor=2)], 1))

    def forward(self, image: Tensor, mask: Tensor) -> Tensor:
        x = self.segment(self.down[0], image.to(self.head.weight.dtype, memory_format=self.layout) / 255)
        skips = []
        for layers in self.down[1:]:
            skips.append(x)
            x = self.segment(layers, F.max_pool2d(x, 2))
        for level in 2, 1, 0:
            x = self.segment(self.joined, level, skips[level], x)
        guess = self.head(x).contiguous().softmax(1)
        truth = mask[:, None] == torch.arange(guess.shape[1], device=mask.device)[:, None, None]
        return 1 - ((2 * (guess * truth).sum([0, 2, 3]) + 1) / ((guess + truth).sum([0, 2, 3]) + 1)).mean()
