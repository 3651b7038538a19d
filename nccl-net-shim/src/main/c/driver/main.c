#include "modes.h"

int main(int argc, char **argv) {
    static void (*const MODES[MODE_COUNT])(struct run *) = {
        [MODE_CHECK] = run_check, [MODE_BANDWIDTH] = run_bandwidth, [MODE_PINGPONG] = run_pingpong,
        [MODE_RING] = run_ring,   [MODE_FANIN] = run_fanin,         [MODE_IDLE] = run_idle,
        [MODE_START] = run_start, [MODE_COLLNET] = run_collnet,     [MODE_BURSTS] = run_bursts};
    struct run run = {.options = options_parse(argc, argv)};
    if (run.options.payload != NULL) {
        pattern_use_file(run.options.payload);
    }
    run.rank = bootstrap_join(&run.options);

    run.loading_at = now_seconds();
    run.net = net_load(run.options.plugin, run.options.abi);
    run.net.lenient = run.options.mode != MODE_CHECK;
    MUST(net_init(&run.net));
    int device_count = 0;
    MUST(run.net.v6->devices(&device_count));
    EXPECT(device_count > 0, "the plugin has no device");
    net_device_name(&run.net, run.net.device);

    MODES[run.options.mode](&run);
    bootstrap_barrier();
    MUST(net_finalize(&run.net));
    return 0;
}
