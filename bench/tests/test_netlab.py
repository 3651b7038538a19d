"""netlab, seen through a real connection between its two hosts."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest

from benchlib.lab import Lab, LabError

ECHO = """
import socket, sys
server = socket.create_server((sys.argv[1], 7000))
print(flush=True)
peer, _ = server.accept()
while data := peer.recv(1):
    peer.send(data)
"""
# Answers each line with the seconds that a round trip took, or with what went wrong.
PROBE = """
import socket, sys, time
peer = socket.create_connection((sys.argv[1], 7000))
for line in sys.stdin:
    peer.settimeout(float(line))
    started = time.monotonic()
    try:
        peer.send(b"x")
        peer.recv(1)
        print(time.monotonic() - started, flush=True)
    except socket.timeout:
        print("silence", flush=True)
    except ConnectionError:
        print("reset", flush=True)
"""
USABLE = os.geteuid() == 0 and all(map(shutil.which, ("ip", "nft", "wirefilter")))


@unittest.skipUnless(USABLE or os.environ.get("CI"), "needs root, iproute2, nftables and vde-wirefilter")
class NetlabTest(unittest.TestCase):
    def connect(self, profile, address="10.213.0.2", **variables):
        self.lab = Lab(profile, variables).__enter__()
        self.addCleanup(self.lab.__exit__)
        self.start(1, ECHO, address).stdout.readline()
        self.prober = self.start(0, PROBE, address)
        self.assert_alive()

    def start(self, side, program, address):
        command = [*self.lab.on(side), sys.executable, "-c", program, address]
        pipe = subprocess.PIPE
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def probe(self, timeout_s=20):
        print(timeout_s, file=self.prober.stdin, flush=True)
        return self.prober.stdout.readline().strip()

    def assert_alive(self):
        self.assertRegex(self.probe(), r"^\d")

    def test_a_connection_outlives_changes_of_rate(self):
        self.connect("capped")
        for profile in ("uneven", "open", "capped"):
            self.lab.netlab("shape", profile, LAB_LINK="70mbit")
            self.assert_alive()
        self.assertIn("rate 70Mbit", subprocess.getoutput(f"tc -n {self.lab.name}-a class show dev lab0"))
        self.assertEqual((self.lab.connections(), self.lab.dials()), (1, 1))

    def test_a_black_hole_takes_only_its_interface_and_heals(self):
        self.connect("capped", "10.213.1.2", LAB_LINK2="100mbit")
        self.lab.netlab("loss", "100", "lab0")
        self.assert_alive()
        self.lab.netlab("loss", "100", "lab1")
        self.assertEqual(self.probe(0.3), "silence")
        self.lab.netlab("loss", "0")
        self.assert_alive()

    def test_a_reset_takes_only_its_ports(self):
        for way in ("ss", "nft"):
            with self.subTest(way):
                self.connect("open", LAB_RESET=way)
                self.assertEqual(self.lab.netlab("reset", "all", "7001-7009"), "0\n")
                self.assert_alive()
                self.assertEqual(self.lab.netlab("reset", "all", "6999-7000"), "1\n")
                self.assertEqual(self.probe(), "reset")
                self.doCleanups()

    def test_a_reset_without_ss_is_refused(self):
        self.connect("open")
        with tempfile.TemporaryDirectory() as folder:
            for tool in ("bash", "ip", "awk", "shuf"):
                os.symlink(shutil.which(tool), os.path.join(folder, tool))
            with self.assertRaisesRegex(LabError, "install iproute2"):
                self.lab.netlab("reset", PATH=folder)

    def test_a_long_link_delays(self):
        self.connect("capped", LAB_RTT_MS="40")
        self.assertGreater(float(self.probe()), 0.036)

    def test_a_bad_rate_is_named_and_leaves_nothing(self):
        lab = Lab("capped", {"LAB_LINK": "fast"})
        with self.assertRaisesRegex(LabError, "LAB_LINK is 'fast': give a rate like"):
            lab.__enter__()
        self.assertNotIn(lab.name, subprocess.getoutput("ip netns"))
