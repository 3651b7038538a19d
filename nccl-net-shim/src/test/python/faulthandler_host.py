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

if mode == "during":
    traffic.traffic_start()
    # The first messages load classes, which stops the JVM's threads. A change at that very moment is a known limit.
    traffic.traffic_await(100)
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
