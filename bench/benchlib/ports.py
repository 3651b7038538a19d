"""TCP ports for the servers that benchmarks start."""

import socket


def free_port() -> int:
    """A port that was free on loopback a moment ago. A new lab has them all free."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
