#!/usr/bin/env python3
"""An allreduce through CuPy's NcclCommunicator, checked. It starts its own ranks, and one GPU is enough.

eval "$(braid env)"
python3 samples/python/cupy_allreduce.py --ranks 2
"""

from __future__ import annotations

import argparse
import multiprocessing
import multiprocessing.connection
import os

import cupy
import numpy
from cupy.cuda import nccl

COUNTS = (1, 1025, 1 << 18, (1 << 23) + 3)


def run_rank(rank: int, size: int, unique_id: bytes) -> None:
    # Ranks that pose as different hosts talk through the network, and may share a GPU.
    os.environ["NCCL_HOSTID"] = f"host-of-rank-{rank}"
    cupy.cuda.Device(rank % cupy.cuda.runtime.getDeviceCount()).use()
    communicator = nccl.NcclCommunicator(size, unique_id, rank)
    stream = cupy.cuda.get_current_stream()
    for count in COUNTS:
        ramp = (numpy.arange(count) % 4093 + 1).astype(numpy.float32)
        data = cupy.asarray(ramp * (rank + 1))
        communicator.allReduce(data.data.ptr, data.data.ptr, count, nccl.NCCL_FLOAT32, nccl.NCCL_SUM, stream.ptr)
        stream.synchronize()
        wrong = numpy.count_nonzero(data.get() != ramp * (size * (size + 1) // 2))
        if wrong:
            raise SystemExit(f"rank {rank}: {wrong} of {count} elements are wrong")
    communicator.destroy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ranks", type=int, default=2, choices=range(2, 9))
    size = parser.parse_args().ranks
    unique_id = nccl.get_unique_id()
    # CUDA does not survive a fork. Daemons end with this process, so one failure cannot leave the others waiting.
    context = multiprocessing.get_context("spawn")
    running = [context.Process(target=run_rank, args=(rank, size, unique_id), daemon=True) for rank in range(size)]
    for process in running:
        process.start()
    while running:
        multiprocessing.connection.wait([process.sentinel for process in running])
        for process in [process for process in running if not process.is_alive()]:
            running.remove(process)
            if process.exitcode != 0:
                raise SystemExit(f"a rank ended with status {process.exitcode}")
    print(f"ok allreduce: exact from 4 to {4 * COUNTS[-1]} bytes on {size} ranks")


if __name__ == "__main__":
    main()
