"""The braid command."""

import os
import signal
import sys

from . import HOME


def main() -> None:
    # Python ignores these, and the command and its ranks would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    command = str(HOME / "bin" / "braid")
    os.execv(command, [command, *sys.argv[1:]])


if __name__ == "__main__":
    main()
