"""What the package raises."""


class Error(Exception):
    """Any failure of gradc's."""


class BuildError(Error):
    """gradc or the C compiler refused the model, or could not be run."""


class InputError(Error, ValueError):
    """A shape, a size or an index that the compiled model cannot take."""


class UnsupportedError(Error):
    """The module does something that cannot be carried over. The message has the line, and what to do."""


class MismatchError(Error):
    """The imported model does not give what the eager module gives."""
