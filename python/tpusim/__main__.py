"""The `tpusim` command of an installed package: it hands over to the executable."""

import os
import sys

from tpusim import _executable
from tpusim.errors import Error


def main() -> None:
    try:
        executable = _executable.locate()
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    os.execve(executable, ["tpusim", *sys.argv[1:]], _executable.environment())


if __name__ == "__main__":
    main()
