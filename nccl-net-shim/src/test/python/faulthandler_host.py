"""A Python host that switches faulthandler on and off around the plugin.

Usage: faulthandler_host.py TRAFFIC_LIBRARY PLUGIN during|between|crash VARIANT
An odd VARIANT enables faulthandler before init.
"""

import ctypes
import faulthandler
import resource
import signal
import sys

library, plugin, mode, variant = sys.argv[1:]
signal.alarm(120)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
traffic = ctypes.CDLL(library)


def toggle():
    if faulthandler.is_enabled():
        faulthandler.disable()
    else:
        faulthandler.enable()


if int(variant) % 2:
    faulthandler.enable()
traffic.traffic_load(plugin.encode())
traffic.traffic_open()

# Only compiled Java code faults at a safepoint, so the changes come both before and after the compiler's work.
if mode == "during":
    traffic.traffic_start()
    for _ in range(3 + int(variant) // 2 % 2):
        toggle()
        traffic.traffic_await(300)
    traffic.traffic_stop()
elif mode == "between":
    for _ in range(31 + int(variant) // 2 % 2):
        toggle()
        traffic.traffic_transfer(40, 64)
        traffic.traffic_transfer(2, 200_000)
else:
    faulthandler.enable()
    traffic.traffic_transfer(500, 64)
    ctypes.string_at(8)
traffic.traffic_close()
