package io.braid.internal.os;

/**
 * One port of an RDMA adapter.
 *
 * @param device the adapter, such as "mlx5_0"
 * @param linkLayer "InfiniBand", or "Ethernet" for RoCE
 * @param rate as the kernel words it, such as "100 Gb/sec (4X EDR)"
 */
public record RdmaPort(String device, int number, boolean active, String linkLayer, String rate) {
    /** The name that UCX and NCCL give it, such as "mlx5_0:1". */
    public String name() {
        return device + ":" + number;
    }
}
