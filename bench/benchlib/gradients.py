"""Made-up gradients, which shrink about as much as those of a real transformer do."""

from __future__ import annotations

import atexit
import functools
import random
import struct
import tempfile
from pathlib import Path

WORDS = {
    "autocast": "float32 sums of bfloat16 gradients",
    "bfloat16": "bfloat16 gradients",
    "float32": "float32 gradients",
}
# A message of a ring of four hosts has the sums of one to four ranks, and half of them have all four.
TERMS = (1, 2, 3, 4, 4, 4)
MESSAGE_BYTES = 256 << 10


@functools.cache
def file(kind: str) -> Path:
    """For the driver's --payload. It lasts until this process ends."""
    draw = random.Random(1)

    def gradient() -> bytes:
        return struct.pack("<f", draw.gauss(0, 1e-4) * draw.lognormvariate(0, 0.7))

    def word(terms: int) -> bytes:
        if kind == "autocast":
            return struct.pack("<f", sum(struct.unpack("<f", bytes(2) + gradient()[2:])[0] for _ in range(terms)))
        return gradient()[2:] + gradient()[2:] if kind == "bfloat16" else gradient()

    with tempfile.NamedTemporaryFile(delete=False) as made:
        made.writelines(word(terms) for terms in TERMS for _ in range(MESSAGE_BYTES // 4))
    path = Path(made.name)
    atexit.register(path.unlink)
    return path
