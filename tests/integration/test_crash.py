"""SIGKILL at every write of a submission, and what a later process makes of it."""

import itertools
import json
import time

from tests.support.bench import DRIVER, Bench, BenchTest, app_id, gates, is_conf_create, is_gate_lift, is_pod_create
from tests.support.plane import stop, wait_for

ID = "spark.relight.id=nightly"
NO_GATE = "spark.kubernetes.submission.useDriverSchedulingGate=false"


def nth_write(index):
    counter = itertools.count(1)
    return lambda request: request.writes and next(counter) == index


class EveryWrite(BenchTest):
    collector = True

    def kill_points(self):
        """Each with a bench of its own: the route's settings, its release, the write and whether that is applied."""
        for route, is_release, writes in ((), is_gate_lift, 7), ((NO_GATE,), is_conf_create, 6):
            yield from itertools.product([route], [is_release], range(1, writes + 1), (False, True))

    def test_with_an_id_it_is_resumed(self):
        for route, _, index, applied in self.kill_points():
            with self.subTest(route=route, write=index, applied=applied), Bench(self.plane) as bench:
                bench.interrupt(nth_write(index), applied, ID, *route, *bench.rich())
                (bench.dir / "executor.yaml").unlink()
                bench.recover()
                bench.expect_complete()
                bench.expect_state("released")

    def test_without_one_nothing_is_left_unless_it_was_released(self):
        for route, is_release, index, applied in self.kill_points():
            with self.subTest(route=route, write=index, applied=applied), Bench(self.plane) as bench:
                deliver = bench.interrupt(nth_write(index), applied, *route, *bench.rich())
                released = any(request.status and is_release(request) for request in bench.proxy.writes())
                bench.recover()
                if not applied:
                    deliver()
                    bench.recover()
                bench.expect_complete() if released else bench.expect_empty()
                bench.expect_state("released" if released else "rolled_back")


class Recovering(BenchTest):
    collector = True

    def test_the_timeline_shows_the_crash_and_secrets_leave_the_disk(self):
        bench = self.bench
        bench.interrupt(is_conf_create, False, ID, "spark.hadoop.fs.s3a.secret.key=hunter2")
        self.assertIn("run `relight recover`", bench.ok("status", "nightly"))
        self.assertIn("nightly: created -> released", bench.recover())
        status = json.loads(bench.ok("status", "nightly", "-o", "json"))
        self.assertEqual(
            [entry["state"] for entry in status["timeline"]],
            ["accepted", "created", "created", "provisioned", "released"],
        )
        self.assertIn("resumed", status["timeline"][2]["reason"])
        stored = {item["metadata"]["uid"] for item in self.plane.objects(bench.namespace)}
        self.assertEqual({status["driver_pod_uid"], *(item["uid"] for item in status["objects"])}, stored)
        for file in bench.dir.glob("journal.db*"):
            self.assertNotIn(b"hunter2", file.read_bytes(), file)

    def test_a_killed_waiters_plan_is_emptied_from_the_log(self):
        bench = self.bench
        child = bench.start("submit", *bench.arguments("spark.hadoop.fs.s3a.secret.key=hunter2", wait=True))
        self.assertTrue(wait_for(lambda: "Waiting for" in bench.output(child), 30))
        stop(child)
        bench.recover()
        self.assertNotIn(b"hunter2", b"".join(file.read_bytes() for file in bench.dir.glob("journal.db*")))

    def test_a_dry_run_says_what_it_would_do_and_writes_nothing(self):
        bench = self.bench
        bench.interrupt(is_gate_lift, False, ID)
        bench.interrupt(is_gate_lift, False)
        before = bench.history()
        with bench.no_writes("a dry run"):
            output = bench.recover("--dry-run")
        self.assertRegex(output, r"nightly: provisioned: resumed.*would send PATCH")
        self.assertRegex(output, r"provisioned -> rolling_back: .*not to be resumed; would send DELETE")
        self.assertEqual(bench.history(), before)

    def test_other_clusters_rows_are_passed_over(self):
        bench = self.bench
        bench.env["RELIGHT_CLUSTER"] = "north"
        bench.interrupt(is_pod_create, False, ID)
        bench.env["RELIGHT_CLUSTER"] = "south"
        with bench.no_writes("a recovery on another cluster"):
            self.assertIn("1 passed over", bench.recover())
        code, output = bench.run("cancel", "nightly", "-n", bench.namespace)
        self.assertEqual(code, 2)
        self.assertIn("the cluster north", output)

    def test_an_outcome_is_read_off_the_pod(self):
        bench = self.bench
        bench.submit(ID)
        bench.set_status(bench.pod(), "Failed", {DRIVER: 7})
        bench.ok("recover")
        self.assertEqual([(row["state"], row["exit_code"]) for row in bench.history()], [("failed", 7)])

    def test_a_role_with_only_update_can_resume(self):
        with Bench(self.plane, user="submitter") as bench:
            basic = ["get", "list", "create"]
            self.plane.grant(bench.namespace, {"pods": [*basic, "update"], "configmaps": basic, "services": basic})
            bench.interrupt(is_gate_lift, False, ID)
            self.assertTrue(gates(bench.pod()))
            bench.recover()
            bench.expect_complete()

    def test_a_repeat_ignores_the_resume_window_and_keeps_the_pod(self):
        bench = self.bench
        bench.interrupt(is_gate_lift, False, ID, "spark.relight.onInterrupt=rollback")
        first = bench.pod()
        bench.submit(ID, "spark.relight.onInterrupt=rollback")
        self.assertEqual(app_id(bench.expect_complete()), app_id(first))

    def test_past_the_resume_window_it_is_rolled_back(self):
        self.bench.interrupt(is_pod_create, True, ID)
        time.sleep(0.2)
        self.bench.recover("--resume-window", "100ms")
        self.bench.expect_empty()
