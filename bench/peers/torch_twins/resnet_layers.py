"""resnet_layers.gdl, channels last unless it is told otherwise."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Norm = Callable[[int], nn.Module]


class BasicBlock(nn.Module):
    def __init__(self, cin: int, cout: int, stride: int, norm: Norm) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(cin, cout, 3, stride, 1, bias=False)
        self.bn1 = norm(cout)
        self.conv2 = nn.Conv2d(cout, cout, 3, 1, 1, bias=False)
        self.bn2 = norm(cout)
        self.downsample = nn.Sequential()
        if stride != 1 or cin != cout:
            self.downsample.extend([nn.Conv2d(cin, cout, 1, stride, bias=False), norm(cout)])

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return y.add_(self.downsample(x)).relu_()


class ResNet18(nn.Module):
    def __init__(self, width: int, classes: int | None = None, norm: Norm = nn.BatchNorm2d) -> None:
        super().__init__()

        def stage(cin: int, cout: int, stride: int) -> nn.Sequential:
            return nn.Sequential(BasicBlock(cin, cout, stride, norm), BasicBlock(cout, cout, 1, norm))

        self.conv1 = nn.Conv2d(3, width, 7, 2, 3, bias=False)
        self.bn1 = norm(width)
        self.layer1 = stage(width, width, 1)
        self.layer2 = stage(width, 2 * width, 2)
        self.layer3 = stage(2 * width, 4 * width, 2)
        self.layer4 = stage(4 * width, 8 * width, 2)
        self.fc = nn.Linear(8 * width, classes) if classes else nn.Identity()
        self.layout = torch.channels_last
        self.to(memory_format=self.layout)

    def put_channels_first(self) -> None:
        self.layout = torch.contiguous_format
        self.to(memory_format=self.layout)
        config: Any = import_module("torch._inductor.config")
        config.layout_optimization = False  # Or torch.compile would move them back.

    def stem(self, x: Tensor) -> Tensor:
        x = self.bn1(self.conv1(x.contiguous(memory_format=self.layout)))
        return F.max_pool2d(x.relu_(), 3, 2, 1)

    def forward(self, x: Tensor, call: Callable[..., Tensor] = lambda f, x: f(x)) -> Tensor:
        for part in (self.stem, *self.layer1, *self.layer2, *self.layer3, *self.layer4):
            x = call(part, x)
        return self.fc(x.mean((2, 3)))
