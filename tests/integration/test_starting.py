"""Between the pod's creation and its driver's start: waitForMounts, pending reasons and startTimeout."""

import time

from tests.support.bench import DRIVER, GATE, BenchTest, gates, is_gate_lift
from tests.support.plane import wait_for

MOUNT = "spark.kubernetes.driver.secrets.db-login=/etc/db"


class WaitForMounts(BenchTest):
    collector = True

    def start_waiting(self):
        bench = self.bench
        child = bench.start("submit", *bench.arguments(MOUNT, "spark.relight.waitForMounts=5m"))
        self.assertTrue(wait_for(lambda: sum(r.path.endswith("/db-login") for r in bench.proxy.requests) > 2, 30))
        return child

    def test_the_release_is_held_until_they_exist(self):
        child = self.start_waiting()
        self.assertEqual(gates(self.bench.pod()), [GATE])
        self.plane.must("POST", f"{self.bench.api}/secrets", {"metadata": {"name": "db-login"}})
        self.assertEqual(self.bench.finish(child)[0], 0)
        self.assertEqual(gates(self.bench.pod()), [])

    def test_when_the_time_is_up_it_rolls_back_and_names_them(self):
        bench = self.bench
        settings = MOUNT, "spark.relight.confConfigMap=site", "spark.relight.waitForMounts=1s"
        code, output = bench.run("submit", *bench.arguments(*settings))
        self.assertEqual(code, 1)
        self.assertIn(f"Secret {bench.namespace}/db-login", output)
        self.assertIn(f"ConfigMap {bench.namespace}/site", output)
        bench.expect_empty()
        bench.expect_state("rolled_back")

    def test_a_pod_deleted_meanwhile_is_rolled_back_and_not_lost(self):
        child = self.start_waiting()
        self.bench.delete(self.bench.pod())
        self.assertEqual(self.bench.finish(child)[0], 1)
        self.bench.expect_state("rolled_back")


class Pending(BenchTest):
    collector = True

    def expect_told(self, child, words):
        self.assertTrue(wait_for(lambda: words in self.bench.output(child), 30), self.bench.output(child))

    def test_each_reason_is_told_and_journaled(self):
        bench = self.bench
        child = bench.start("submit", *bench.arguments(MOUNT, wait=True))
        pod = bench.await_release()
        self.expect_told(child, "it mounts what does not exist: Secret db-login")

        condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/3 nodes fit"}
        bench.set_status(pod, "Pending", conditions=[condition])
        self.expect_told(child, "Unschedulable: 0/3 nodes fit")

        waiting = {"reason": "ImagePullBackOff", "message": "exit code: 0\x1b[2J"}
        container = {"name": DRIVER, "image": "spark:4", "state": {"waiting": waiting}}
        bench.set_status(pod, "Pending", conditions=None, containerStatuses=[container])
        self.expect_told(child, "ImagePullBackOff: exit code 0\\x1b[2J")
        self.assertIn("ImagePullBackOff", bench.history()[0]["reason"])

    def test_the_start_timeout_deletes_the_driver_and_gives_the_reason(self):
        bench = self.bench
        settings = bench.template(schedulingGates=[{"name": "example.com/queue"}]), "spark.relight.startTimeout=1s"
        code, output = bench.run("submit", *bench.arguments(*settings, wait=True))
        self.assertEqual(code, 1)
        self.assertIn("did not start within 1s: it is held by the scheduling gate example.com/queue", output)
        bench.expect_empty()
        bench.expect_state("failed")

    def test_it_does_not_count_the_time_before_the_release(self):
        bench, settings = self.bench, ("spark.relight.id=a", "spark.relight.startTimeout=5s")
        bench.interrupt(is_gate_lift, False, *settings)
        time.sleep(5)
        bench.recover()
        with bench.journal("empty-journal"):
            bench.submit(*settings)
            bench.recover()
            bench.expect_state("released")

    def test_recovery_enforces_it_only_on_drivers_that_have_not_started(self):
        bench = self.bench
        bench.submit("spark.relight.startTimeout=5s")
        started = bench.pod()
        bench.set_status(started, "Running", {DRIVER: None})
        bench.submit("spark.relight.startTimeout=5s")
        time.sleep(5)
        bench.recover()
        self.assertEqual(bench.pod()["metadata"]["uid"], started["metadata"]["uid"])
        self.assertEqual([row["state"] for row in bench.history()], ["failed", "running"])
