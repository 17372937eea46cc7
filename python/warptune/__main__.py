"""Starts the `warptune` command, which is a native program inside the package."""

import os
import signal
import sys

from ._installation import prefix


def main() -> None:
    # Python ignores this signal, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(prefix() / "bin" / "warptune", ["warptune", *sys.argv[1:]])


if __name__ == "__main__":
    main()
