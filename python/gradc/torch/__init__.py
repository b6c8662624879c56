"""Compiles a PyTorch module under a memory budget, or exports it as GDL."""

import importlib.util

if not importlib.util.find_spec("torch") or not importlib.util.find_spec("safetensors"):
    raise ImportError("gradc.torch needs PyTorch and safetensors: pip install torch safetensors")

from .compiled import Compiled, compile
from .custom import define
from .exported import Exported, export

__all__ = ["Compiled", "Exported", "compile", "define", "export"]
