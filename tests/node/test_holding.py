"""Promise 3: the gate, the latch and the blocker each keep a driver from starting."""

from tests.node.rig.case import NodeTest, shell_driver
from tests.support.bench import is_conf_create, is_gate_lift, is_pod_delete

NO_GATE = "spark.kubernetes.submission.useDriverSchedulingGate=false"


class Holding(NodeTest):
    direct = False

    def driver(self, bench):
        """It leaves a mark on the node, so that no start is missed for want of a status."""
        return shell_driver(
            bench,
            f"touch /marks/{bench.namespace} && test -s /opt/spark/conf/spark.properties",
            container={"volumeMounts": [{"name": "marks", "mountPath": "/marks"}]},
            volumes=[{"name": "marks", "hostPath": {"path": "/var/tmp"}}],
        )

    def has_run(self, bench):
        return bench.namespace in self.guest.run("ls /var/tmp").split()

    def await_event(self, words):
        self.until(lambda: any(words in event for event in self.events(self.bench)), words)

    def expect_held(self):
        """For as long as it takes a later driver to start and end."""
        later = self.new_bench()
        later.submit(*self.driver(later))
        self.await_driver("terminated", later)
        self.assertEqual((self.has_run(self.bench), self.has_run(later)), (False, True))
        self.assertEqual(self.bench.pod()["status"]["phase"], "Pending")

    def expect_run_once_recovered(self):
        self.bench.recover()
        self.await_driver("terminated")
        self.bench.ok("wait", "a")
        self.assertTrue(self.has_run(self.bench))

    def test_the_gate(self):
        self.bench.interrupt(is_gate_lift, False, *self.driver(self.bench))
        self.expect_held()
        self.assertNotIn("nodeName", self.bench.pod()["spec"])
        self.expect_run_once_recovered()

    def test_the_latch(self):
        self.bench.interrupt(is_conf_create, False, *self.driver(self.bench), NO_GATE)
        self.await_event('-conf-map" not found')
        self.expect_held()
        self.expect_run_once_recovered()

    def test_the_blocker(self):
        bench = self.bench
        settings = *self.driver(bench), NO_GATE, "spark.relight.onInterrupt=rollback"
        release = bench.interrupt(is_conf_create, False, *settings)
        bench.kill_at(is_pod_delete, False, "recover")
        self.await_event("references non-existent config key")
        self.assertEqual(release()[0], 409)
        self.expect_held()

        self.until(lambda: bench.run("recover")[0] == 0, "the rollback's end")
        bench.expect_state("rolled_back")
        bench.expect_empty()
        self.assertFalse(self.has_run(bench))
