"""gradc compiles a model's forward pass to C or CUDA that trains it under a memory budget.

`gradc.torch` takes the model from PyTorch. `python -m gradc` is the `gradc` command.
"""

from .errors import BuildError, Error, InputError, MismatchError, UnsupportedError

__all__ = ["BuildError", "Error", "InputError", "MismatchError", "UnsupportedError"]
