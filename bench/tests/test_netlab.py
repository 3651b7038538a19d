"""netlab, seen through a real connection between its hosts."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest

from benchlib.netlab import Lab, LabError, link_gb_per_s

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
# Prints the seconds in which it has received a million bytes from each of two hosts.
SINK = """
import socket, sys, time
server = socket.create_server((sys.argv[1], 7000))
print(flush=True)
peers = [server.accept()[0] for _ in range(2)]
started = time.monotonic()
for peer in peers:
    peer.send(b"x")
for peer in peers:
    assert len(peer.recv(1_000_000, socket.MSG_WAITALL)) == 1_000_000
print(time.monotonic() - started)
"""
SOURCE = """
import socket, sys
peer = socket.create_connection((sys.argv[1], 7000))
peer.recv(1)
peer.sendall(bytes(1_000_000))
"""
USABLE = os.geteuid() == 0 and all(map(shutil.which, ("ip", "nft", "wirefilter")))


@unittest.skipUnless(USABLE or os.environ.get("CI"), "needs root, iproute2, nftables and vde-wirefilter")
class NetlabTest(unittest.TestCase):
    def connect(self, profile, address="10.213.0.2", **variables):
        self.lab = Lab(profile, variables).__enter__()
        self.addCleanup(self.lab.__exit__)
        self.start(int(address[-1]) - 1, ECHO, address).stdout.readline()
        self.prober = self.start(0, PROBE, address)
        self.assert_alive()

    def start(self, host, program, address):
        command = [*self.lab.on(host), sys.executable, "-c", program, address]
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

    def test_hosts_that_send_to_one_host_share_its_port_of_the_switch(self):
        with Lab.switch(3, "16mbit") as self.lab:
            sink = self.start(2, SINK, "10.213.0.3")
            sink.stdout.readline()
            for host in (0, 1):
                self.start(host, SOURCE, "10.213.0.3")
            # Two million bytes less a burst of 256 KiB take 0.87 s. Limits on the senders alone would allow 0.37 s.
            self.assertGreater(float(sink.stdout.readline()), 0.8)
        self.assertNotIn(self.lab.name, subprocess.getoutput("ip netns"))

    def test_rates_loss_and_resets_reach_every_host_of_a_switch(self):
        self.connect("switch", "10.213.0.4", LAB_HOSTS="4")
        self.lab.netlab("shape", "switch", LAB_LINK="70mbit")
        self.assertEqual(subprocess.getoutput(f"tc -n {self.lab.name}-switch qdisc").count("rate 70Mbit"), 4)
        self.assertEqual((self.lab.connections(), self.lab.dials()), (1, 1))
        self.lab.netlab("loss", "100")
        self.assertEqual(self.probe(0.3), "silence")
        self.lab.netlab("loss", "0")
        self.assert_alive()
        self.assertEqual(self.lab.netlab("reset"), "1\n")
        self.assertIn("reset", (self.probe(), self.probe()))

    def test_a_switch_and_a_direct_link_do_not_mix(self):
        with self.assertRaisesRegex(LabError, "LAB_RTT_MS is '20': give 0"):
            Lab("switch", {"LAB_RTT_MS": "20"}).__enter__()
        with Lab("capped") as lab, self.assertRaisesRegex(LabError, "the profile is 'switch': give another"):
            lab.netlab("shape", "switch")

    def test_a_shaper_queues_what_a_policer_drops(self):
        for profile in ("capped", "policed"):
            with self.subTest(profile), Lab(profile, {"LAB_HOSTS": "3", "LAB_FLOW": "8mbit"}) as self.lab:
                sink = self.start(2, SINK, "10.213.0.3")
                sink.stdout.readline()
                for host in (0, 1):
                    self.start(host, SOURCE, "10.213.0.3")
                # Either lets a first burst through.
                self.assertGreater(float(sink.stdout.readline()), 0.3)
                rules = subprocess.getoutput(f"ip netns exec {self.lab.name}-c nft list ruleset")
                self.assertEqual("drop" in rules, profile == "policed")
                self.assertTrue(profile == "capped" or self.lab.retransmissions() > 0)

    def test_each_host_draws_its_own_slow_flows(self):
        with Lab("uneven", {"LAB_HOSTS": "3"}) as lab:
            listings = [subprocess.getoutput(f"tc -n {lab.name}-{host} class show dev lab0") for host in "abc"]
        slow = [frozenset(line.split()[2] for line in each.splitlines() if "ceil 25Mbit" in line) for each in listings]
        self.assertEqual(len(set(slow)), 3)
        self.assertTrue(all(150 < len(each) < 360 for each in slow), slow)

    def test_a_bad_rate_is_named_and_leaves_nothing(self):
        lab = Lab("capped", {"LAB_LINK": "fast"})
        with self.assertRaisesRegex(LabError, "LAB_LINK is 'fast': give a rate like"):
            lab.__enter__()
        self.assertNotIn(lab.name, subprocess.getoutput("ip netns"))


class LinkRateTest(unittest.TestCase):
    def test_rates_are_read_as_tc_reads_them(self):
        self.assertEqual([link_gb_per_s(rate) for rate in ("2gbit", "400Mbit", "1.5gbps")], [0.25, 0.05, 1.5])
        with self.assertRaisesRegex(ValueError, "'fast' is no rate"):
            link_gb_per_s("fast")
