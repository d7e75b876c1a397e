"""Logs from a kubelet whose timestamps are not in UTC."""

from tests.node.rig.case import NodeTest, on_signals, shell_driver
from tests.node.rig.guest import PATIENCE

TRACEBACK = 'Traceback (most recent call last):\n  File "job.py", line 1, in <module>\nValueError: no such partition\n'


class Logs(NodeTest):
    def follow(self, child, text):
        self.until(lambda: text in self.bench.output(child) or child.poll() is not None, text)
        self.assertIn(text, self.bench.output(child))

    def test_following_has_each_line_once_across_a_restart_of_the_kubelet(self):
        bench = self.bench
        bench.submit(*shell_driver(bench, on_signals(USR1="seq 1 3", USR2="seq 4 6", TERM="printf end; exit 0")))
        child = bench.start("logs", "-f", "a")
        self.follow(child, "ready\n")
        pod = self.await_driver("running")
        stamped = self.plane.must("GET", f"{bench.api}/pods/{pod['metadata']['name']}/log?timestamps=true")
        self.assertRegex(stamped, r"\+05:45 ready\n")
        self.signal(pod, "USR1")
        self.follow(child, "3\n")

        self.addCleanup(self.guest.run, "systemctl start kubelet")
        self.guest.run("systemctl stop kubelet")
        self.signal(pod, "USR2")
        self.guest.run("systemctl start kubelet")
        self.follow(child, "6\n")
        self.signal(pod, "TERM")
        code, output = bench.finish(child, PATIENCE)
        lines = [line for line in output.splitlines() if not line.startswith("relight:")]
        self.assertEqual((code, lines), (0, ["ready", *"123456", "end"]), output)
        self.assertEqual(bench.ok("logs", "--tail", "2", "a").splitlines(), ["6", "end"])

    def test_the_kept_tail_outlives_the_pod(self):
        bench = self.bench
        settings = shell_driver(bench, f"seq 1 5; printf '{TRACEBACK}' >&2; exit 1")
        code, output = bench.finish(bench.start("submit", *bench.arguments(*settings, wait=True)), PATIENCE)
        self.assertEqual(code, 1, output)
        self.assertEqual(bench.history()[0]["error"], "ValueError: no such partition")
        self.assertIn("5", bench.ok("logs", "a").splitlines())
        bench.delete(bench.pod())
        self.assertTrue(bench.ok("logs", "a").endswith(TRACEBACK), bench.ok("logs", "a"))
