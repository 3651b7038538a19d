"""The braid command."""

import os
import signal
import sys

from . import _command


def main() -> None:
    # Python ignores these, and the command and its ranks would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        command = str(_command())
    except OSError as error:
        sys.exit(f"braid: {error}")
    os.execv(command, [command, *sys.argv[1:]])


if __name__ == "__main__":
    main()
