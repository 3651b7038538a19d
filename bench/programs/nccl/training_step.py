"""One rank of a small transformer that learns English a byte at a time, for the scenarios of nccl-compare.

    training_step.py ddp|fsdp|float32|accumulate NEW_FILE RANK RANKS SECONDS

The ranks meet in NEW_FILE. Each prints "operations" with the seconds of each step from the first on, and "loss".
"""

from __future__ import annotations

import contextlib
import os
import sys
import time
from pydoc_data.topics import topics

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

# 19 million weights.
LAYERS, WIDTH, HEADS, CONTEXT, BATCH = 6, 512, 8, 256, 8
MIN_STEPS = 3
ACCUMULATED_BATCHES = 4


class Transformer(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.tokens, self.positions = nn.Embedding(256, WIDTH), nn.Embedding(CONTEXT, WIDTH)
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, 0.0, "gelu", batch_first=True, norm_first=True)
            for _ in range(LAYERS)
        )
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 256))

    def forward(self, text: Tensor) -> Tensor:
        state = self.tokens(text) + self.positions.weight
        mask = nn.Transformer.generate_square_subsequent_mask(CONTEXT, text.device, state.dtype)
        for block in self.blocks:
            state = block(state, mask, is_causal=True)
        return self.head(state)


def learn(model: nn.Module, optimizer: torch.optim.Optimizer, text: Tensor, kind: str) -> float:
    optimizer.zero_grad()
    for left in reversed(range(ACCUMULATED_BATCHES if kind == "accumulate" else 1)):
        starts = torch.randint(len(text) - CONTEXT, (BATCH, 1))
        batch = text[starts + torch.arange(CONTEXT + 1)].cuda()
        with model.no_sync() if left else contextlib.nullcontext():
            with torch.autocast("cuda", torch.bfloat16, enabled=kind != "float32"):
                loss = nn.functional.cross_entropy(model(batch[:, :-1]).flatten(0, 1), batch[:, 1:].flatten())
            loss.backward()
    optimizer.step()
    return float(loss.item())


def distribute(model: Transformer, sharded: bool) -> nn.Module:
    if not sharded:
        return nn.parallel.DistributedDataParallel(model, init_sync=False)
    for part in (*model.blocks, model):
        fully_shard(part, mp_policy=MixedPrecisionPolicy(torch.bfloat16))
    return model


def main(kind: str, file: str, rank: int, ranks: int, seconds: float) -> None:
    # Python's own reference manual.
    text = torch.tensor(list("".join(topics.values()).encode()))
    torch.manual_seed(1)
    model = Transformer().cuda()
    # One step alone makes CUDA load its kernels, which takes as long on any network.
    learn(model, torch.optim.AdamW(model.parameters(), 3e-4), text, "float32" if kind == "float32" else "ddp")
    model.zero_grad()
    store = dist.FileStore(file, ranks)
    dist.init_process_group("nccl", store=store, rank=rank, world_size=ranks, device_id=torch.device("cuda:0"))
    shared = distribute(model, kind == "fsdp")
    optimizer = torch.optim.AdamW(shared.parameters(), 3e-4)
    torch.manual_seed(2 + rank)
    dist.barrier()
    times: list[float] = []
    last = False
    while not last:
        # No other rank can finish this step before rank 0 has started it.
        if rank == 0 and len(times) + 1 >= MIN_STEPS and sum(times) >= seconds:
            store.set(f"last-{len(times)}", "")
        started = time.monotonic()
        loss = learn(shared, optimizer, text, kind)
        times.append(time.monotonic() - started)
        last = store.check([f"last-{len(times) - 1}"])
    print(f"\nloss {loss:.6f}\noperations", *(f"{each:.6f}" for each in times), flush=True)
    # A rank's last sends may still be on their way, and _exit would not wait for them.
    store.set(f"done-{rank}", "")
    store.wait([f"done-{other}" for other in range(ranks)])
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]), float(sys.argv[5]))
