#!/usr/bin/env python3
"""PyTorch over NCCL's network path, checked. Nothing here is specific to Braid: the environment picks the network.

    braid run -n 2 -- python3 samples/python/torch_check.py collectives ddp fsdp

Every rank poses as a host of its own, so NCCL uses the network even between ranks that share a GPU. Each step makes
its own communicators and destroys them, and rank 0 prints one `ok` line for it:

    collectives[:PROTO]  six operations, compared element by element; PROTO is a value for NCCL_PROTO
    ddp, fsdp            training; prints a digest of the weights, which on two ranks is the same on any network
    bandwidth            the rate of a 32 MiB allreduce
"""

from __future__ import annotations

import argparse
import gc
import hashlib
import os
import statistics
import sys
import time
import traceback
from collections.abc import Iterator

import torch
import torch.distributed as dist
from torch import Tensor, nn

MIB = 1 << 20
# Most are no multiple of anything, so that messages end in the middle of NCCL's and Braid's chunks.
SIZES_BYTES = (4, 28, 4100, 65_540, MIB + 4, 16 * MIB + 12, 256 * MIB)
WIDTH = 1024


def pattern(rank: int, count: int, device: torch.device) -> Tensor:
    """Whole numbers, small enough for float32 to add them exactly in any order."""
    return ((torch.arange(count, device=device) * (2 * rank + 7) + 31 * rank + count) % 4093).float()


def operations(count: int, device: torch.device) -> Iterator[tuple[str, Tensor, Tensor]]:
    """Runs each operation on about `count` elements, and yields its name, its result and the right result."""
    rank, size = dist.get_rank(), dist.get_world_size()
    part = max(1, count // size)
    own_part = slice(rank * part, (rank + 1) * part)

    def inputs(length: int) -> list[Tensor]:
        return [pattern(other, length, device) for other in range(size)]

    def blank(length: int) -> Tensor:
        return torch.full((length,), -1.0, device=device)

    whole = inputs(count)
    got = whole[rank].clone()
    dist.all_reduce(got)
    yield "allreduce", got, torch.stack(whole).sum(0)

    got = whole[rank].clone()
    dist.broadcast(got, src=size - 1)
    yield "broadcast", got, whole[size - 1]

    got, before, after = blank(count), (rank - 1) % size, (rank + 1) % size
    for work in dist.batch_isend_irecv(
        [dist.P2POp(dist.isend, whole[rank], after), dist.P2POp(dist.irecv, got, before)]
    ):
        work.wait()
    yield "send/recv", got, whole[before]

    got, parts = blank(part * size), inputs(part)
    dist.all_gather_into_tensor(got, parts[rank])
    yield "allgather", got, torch.cat(parts)

    got, whole = blank(part), inputs(part * size)
    dist.reduce_scatter_tensor(got, whole[rank])
    yield "reduce-scatter", got, torch.stack(whole).sum(0)[own_part]

    got = blank(part * size)
    dist.all_to_all_single(got, whole[rank])
    yield "all-to-all", got, torch.cat([data[own_part] for data in whole])


def collectives(max_bytes: int, device: torch.device) -> str:
    sizes = [size for size in SIZES_BYTES if size < max_bytes] + [max_bytes]
    for size_bytes in sizes:
        for name, got, expected in operations(size_bytes // 4, device):
            wrong = (got != expected).nonzero()
            if len(wrong):
                raise RuntimeError(
                    f"{name} of {size_bytes} bytes: {len(wrong)} wrong elements, from {int(wrong[0])} on"
                )
    return f"six operations exact from 4 to {max_bytes} bytes on {dist.get_world_size()} ranks"


def distribute(model: nn.Sequential, sharded: bool, device: torch.device) -> nn.Module:
    if not sharded:
        return nn.parallel.DistributedDataParallel(model, bucket_cap_mb=2)
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    mesh = init_device_mesh(device.type, (dist.get_world_size(),))
    fully_shard(model[0], mesh=mesh)
    fully_shard(model, mesh=mesh)
    return model


def train(sharded: bool, epochs: int, device: torch.device) -> str:
    """Fits a random linear map. Each epoch forks new DataLoader workers while the communicators are live."""
    from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

    torch.manual_seed(1)
    features = torch.randn(20 * 32 * dist.get_world_size(), WIDTH)
    dataset = TensorDataset(features, features @ torch.randn(WIDTH, 8) / WIDTH**0.5)
    sampler = DistributedSampler(dataset, seed=1)
    loader = DataLoader(dataset, batch_size=32, sampler=sampler, num_workers=2, multiprocessing_context="fork")
    layers = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, 8))
    model = distribute(layers.to(device), sharded, device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.5)
    # The loss travels on a second communicator, at the same time as the gradients.
    metrics = dist.new_group()
    losses = []
    for epoch in range(epochs):
        sampler.set_epoch(epoch)
        for batch, target in loader:
            loss = nn.functional.mse_loss(model(batch.to(device)), target.to(device))
            mean = loss.detach() / dist.get_world_size()
            pending = dist.all_reduce(mean, group=metrics, async_op=True)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            pending.wait()
            losses.append(mean.item())
    if not losses[-1] < losses[0]:
        raise RuntimeError(f"the loss went from {losses[0]} to {losses[-1]}")

    weights = torch.cat([(p.full_tensor() if sharded else p).detach().flatten() for p in model.parameters()])
    first = weights.clone()
    dist.broadcast(first, src=0)
    if not torch.equal(weights, first):
        raise RuntimeError(f"the weights of rank {dist.get_rank()} differ from those of rank 0")
    digest = hashlib.sha256(weights.cpu().numpy().tobytes()).hexdigest()[:16]
    return f"{len(losses)} steps, loss {losses[0]:.3f} to {losses[-1]:.3f}, weights {digest}"


def bandwidth(device: torch.device) -> str:
    size, size_bytes, warm_up, seconds = dist.get_world_size(), 32 * MIB, 6, []
    # Noise, which no compression shrinks. Each rank has its own, as sums of equal numbers are even.
    noise = torch.Generator(device).manual_seed(dist.get_rank())
    data = torch.empty(size_bytes // 4, dtype=torch.int32, device=device)
    for _ in range(warm_up + 12):
        data.random_(-(2**31), 2**31, generator=noise)[0].item()
        started = time.perf_counter()
        dist.all_reduce(data)
        data[0].item()  # Waits for the GPU.
        seconds.append(time.perf_counter() - started)
    sent_bytes = size_bytes * 2 * (size - 1) / size
    each_ms = " ".join(f"{1000 * value:.0f}" for value in seconds)
    return f"{sent_bytes / statistics.mean(seconds[warm_up:]) / 1e9:.4f} GB/s each way (ms, warm-up first: {each_ms})"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("steps", nargs="*", default=["collectives", "ddp", "fsdp"], metavar="STEP")
    parser.add_argument("--max-mib", type=int, default=256, help="the largest size for collectives (256)")
    parser.add_argument("--epochs", type=int, default=4, help="of 20 training steps each (4)")
    parser.add_argument("--init-method", default="env://", help="where the ranks meet (env://)")
    parser.add_argument("--gloo", action="store_true", help="try the program itself with no GPU: no NCCL, no Braid")
    arguments = parser.parse_args()
    for step in arguments.steps:
        if step.partition(":")[0] not in ("collectives", "ddp", "fsdp", "bandwidth"):
            parser.error(f"there is no step '{step}': give collectives, ddp, fsdp or bandwidth")
    if min(arguments.max_mib, arguments.epochs) < 1:
        parser.error("--max-mib and --epochs must be at least 1")
    if "RANK" not in os.environ or int(os.environ.get("WORLD_SIZE", "1")) < 2:
        parser.error("this needs two ranks or more: start it with `braid run -n 2 --` or torchrun")
    if not arguments.gloo and not torch.cuda.is_available():
        parser.error("PyTorch sees no GPU, and NCCL needs one")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    os.environ.setdefault("NCCL_HOSTID", f"host-of-rank-{rank}")
    torch.set_num_threads(1)
    if arguments.gloo:
        backend, device, eager_device = "gloo", torch.device("cpu"), None
    else:
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", rank)) % torch.cuda.device_count())
        backend, eager_device = "nccl", device
        torch.cuda.set_device(device)
    store, _, _ = next(dist.rendezvous(arguments.init_method, rank, size))

    for index, step in enumerate(arguments.steps):
        name, _, protocol = step.partition(":")
        if protocol:
            os.environ["NCCL_PROTO"] = protocol  # NCCL reads it anew for each communicator.
        # A prefix of its own keeps a step from reading the last one's NCCL id.
        own_store = dist.PrefixStore(f"step{index}", store)
        dist.init_process_group(backend, store=own_store, rank=rank, world_size=size, device_id=eager_device)
        if name == "collectives":
            result = collectives(arguments.max_mib * MIB, device)
        elif name == "bandwidth":
            result = bandwidth(device)
        else:
            result = train(name == "fsdp", arguments.epochs, device)
        dist.barrier()
        gc.collect()  # Left to a forked DataLoader worker, freeing CUDA objects would end it.
        dist.destroy_process_group()
        if protocol:
            del os.environ["NCCL_PROTO"]
        if rank == 0:
            print(f"ok {step}: {result}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except Exception:
        # A normal exit would wait for collectives that the other ranks will never finish.
        traceback.print_exc()
        sys.stderr.flush()
        os._exit(1)
