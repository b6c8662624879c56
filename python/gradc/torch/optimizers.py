"""A torch optimizer as GDL's line for it."""

from __future__ import annotations

from typing import Any

import torch
from torch import nn

from ..errors import UnsupportedError

# Each one's name, and what each of its settings is called. A setting with no name must be off.
_RULES: dict[type, tuple[str, dict[str, Any]]] = {
    torch.optim.SGD: ("sgd", {"momentum": "momentum", "weight_decay": "weight_decay", "nesterov": "nesterov"}),
    torch.optim.Adam: ("adam", {"betas": ("beta1", "beta2"), "eps": "eps", "weight_decay": "weight_decay"}),
    torch.optim.AdamW: ("adamw", {"betas": ("beta1", "beta2"), "eps": "eps", "weight_decay": "weight_decay"}),
}

# These change how PyTorch works, and not what it computes.
_UNIMPORTANT = {"params", "param_names", "lr", "initial_lr", "foreach", "fused", "capturable", "differentiable"}


def _spelled(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else repr(float(value))


def optimizer_line(optimizer: torch.optim.Optimizer | str, model: nn.Module) -> str:
    """A string is GDL already, as "adamw(lr = 1e-3)" is."""
    if isinstance(optimizer, str):
        return f"optimizer {optimizer}"
    advice = 'give it in GDL, as in optimizer="adamw(lr = 1e-3)"'
    groups = optimizer.param_groups
    settings = [
        {key: value for key, value in group.items() if key == "lr" or key not in _UNIMPORTANT} for group in groups
    ]
    held = {parameter for group in groups for parameter in group["params"]}
    if type(optimizer) not in _RULES:
        raise UnsupportedError(f"gradc cannot carry over the optimizer {type(optimizer).__name__}: {advice}")
    if any(other != settings[0] for other in settings) or any(
        p.requires_grad and p not in held for p in model.parameters()
    ):
        raise UnsupportedError(f"the optimizer does not treat every trained parameter alike: {advice}")
    name, known = _RULES[type(optimizer)]
    name = "adamw" if settings[0].pop("decoupled_weight_decay", False) else name
    arguments = {"lr": settings[0].pop("lr")}
    for key, value in settings[0].items():
        if key not in known and value:
            raise UnsupportedError(f"gradc cannot carry over the optimizer's `{key}`: {advice}")
        if key in known and (value or key == "eps" or name == "adamw"):
            arguments |= zip(known[key], value) if isinstance(known[key], tuple) else [(known[key], value)]
    return f"optimizer {name}({', '.join(f'{key} = {_spelled(value)}' for key, value in arguments.items())})"
