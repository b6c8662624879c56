"""The `gradc` command, which is the compiler itself."""

import os
import sys

from .errors import BuildError
from .toolchain import compiler


def main() -> None:
    try:
        os.execv(compiler(), ["gradc", *sys.argv[1:]])
    except (BuildError, OSError) as error:
        sys.exit(f"gradc: error: {error}")


if __name__ == "__main__":
    main()
