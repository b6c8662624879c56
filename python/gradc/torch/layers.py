"""The layers of torch.nn that GDL's library has too. Any other is written out as a module."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import nn

from .code import Code, Inexpressible, Value, call, unless
from .inventory import Layer


class Builtin(NamedTuple):
    """`declare(module)` gives the call that makes the layer, or None if the library's cannot stand for it. `op` is the
    one that the module runs, and `arguments` picks those of the layer's call from the op's."""

    declare: Callable[[Any], Code | None]
    op: str
    arguments: Callable[..., tuple[Any, ...]] = lambda x, *_: (x,)
    modal: bool = False  # whether it follows `training`


def _each(sizes: tuple[int, ...]) -> Any:
    return sizes[0] if len(set(sizes)) == 1 else sizes


def _bias(m: Any) -> bool | None:
    return False if m.bias is None or m.bias is False else None


def _conv(m: Any) -> Code | None:
    if isinstance(m.padding, str) or m.padding_mode != "zeros" or (m.transposed and any(m.output_padding)):
        return None
    settings = {
        "stride": unless(_each(m.stride), 1),
        "padding": unless(_each(m.padding), 0),
        "dilation": unless(_each(m.dilation), 1),
        "groups": unless(m.groups, 1),
    }
    return call(type(m).__name__, m.in_channels, m.out_channels, _each(m.kernel_size), **settings, bias=_bias(m))


def _conv_arguments(x: Value, weight: Value, bias: Any, stride: Any, padding: Any, further: Any, *_: Any) -> tuple[Any]:
    if x.ndim != weight.ndim:
        raise Inexpressible("a convolution with no batch")
    return (x,)


def _transposed_arguments(*arguments: Any) -> tuple[Any]:
    if any(arguments[5]):
        raise Inexpressible("an `output_size`")
    return _conv_arguments(*arguments)


def _batch_norm(m: Any) -> Code | None:
    if not m.affine or not m.track_running_stats or m.momentum is None:
        return None
    return call("BatchNorm", m.num_features, eps=unless(m.eps, 1e-5), momentum=unless(m.momentum, 0.1))


def _layer_norm(m: Any) -> Code | None:
    plain = len(m.normalized_shape) == 1 and m.bias is not None
    return call("LayerNorm", m.normalized_shape[0], eps=unless(m.eps, 1e-5)) if plain else None


def _rms_norm(m: Any) -> Code | None:
    if len(m.normalized_shape) != 1 or m.weight is None:
        return None
    eps = torch.finfo(m.weight.dtype).eps if m.eps is None else m.eps
    return call("RMSNorm", m.normalized_shape[0], eps=unless(eps, 1e-6))


def _group_norm(m: Any) -> Code | None:
    return call("GroupNorm", m.num_groups, m.num_channels, eps=unless(m.eps, 1e-5)) if m.affine else None


def _embedding(m: Any) -> Code | None:
    plain = m.max_norm is None and not m.scale_grad_by_freq and not m.sparse
    return call("Embedding", m.num_embeddings, m.embedding_dim, padding_idx=m.padding_idx) if plain else None


def _cell(m: Any) -> Code:
    return call(type(m).__name__, m.input_size, m.hidden_size, bias=_bias(m))


def _recurrent(m: Any) -> Code | None:
    settings = {
        "num_layers": unless(m.num_layers, 1),
        "bias": _bias(m),
        "batch_first": m.batch_first or None,
        "dropout": m.dropout or None,
        "bidirectional": m.bidirectional or None,
    }
    return None if m.proj_size else call(type(m).__name__, m.input_size, m.hidden_size, **settings)


BUILTINS: dict[type, Builtin] = {
    nn.Linear: Builtin(lambda m: call("Linear", m.in_features, m.out_features, bias=_bias(m)), "linear"),
    nn.Conv1d: Builtin(_conv, "conv1d", _conv_arguments),
    nn.Conv2d: Builtin(_conv, "conv2d", _conv_arguments),
    nn.Conv3d: Builtin(_conv, "conv3d", _conv_arguments),
    nn.ConvTranspose1d: Builtin(_conv, "conv_transpose1d", _transposed_arguments),
    nn.ConvTranspose2d: Builtin(_conv, "conv_transpose2d.input", _transposed_arguments),
    nn.ConvTranspose3d: Builtin(_conv, "conv_transpose3d.input", _transposed_arguments),
    **dict.fromkeys((nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d), Builtin(_batch_norm, "batch_norm", modal=True)),
    nn.LayerNorm: Builtin(_layer_norm, "layer_norm"),
    nn.RMSNorm: Builtin(_rms_norm, "rms_norm"),
    nn.GroupNorm: Builtin(_group_norm, "group_norm"),
    nn.Embedding: Builtin(_embedding, "embedding", lambda weight, index, *_: (index,)),
    nn.LSTMCell: Builtin(_cell, "lstm_cell", lambda x, states, *_: (x, *states)),
    nn.GRUCell: Builtin(_cell, "gru_cell", lambda x, h, *_: (x, h)),
    nn.LSTM: Builtin(_recurrent, "lstm.input", lambda x, states, *_: (x, *states), modal=True),
    nn.GRU: Builtin(_recurrent, "gru.input", lambda x, h, *_: (x, h), modal=True),
}


def declaration(layer: Layer, precision: torch.dtype, *, frozen_matters: bool, follows_mode: bool) -> Code | None:
    """The library's layer that can stand for this one, if any. `follows_mode` says that the module is in training
    mode just when `training` is true. A frozen layer is never in training."""
    module = layer.module
    builtin = BUILTINS.get(type(module))
    if not builtin or not layer.path or module._forward_pre_hooks or module._forward_hooks or "forward" in vars(module):
        return None
    parameters = [tensor for tensor in module._parameters.values() if tensor is not None]
    trained = {slot.tensor.requires_grad for slot in layer.slots if slot.is_parameter}
    if sum(slot.is_parameter for slot in layer.slots) != len(parameters) or {p.dtype for p in parameters} != {
        precision
    }:
        return None
    if (
        builtin.modal
        and vars(module).get("dropout", 1)
        and not (follows_mode and (True in trained or not frozen_matters))
    ):
        return None
    return None if frozen_matters and len(trained) > 1 else builtin.declare(module)
