"""What users meet on real clusters. Credentials, proxies and cut watches are in test_connecting.py."""

import json

from tests.support import tools
from tests.support.bench import DRIVER, Bench, BenchTest, app_id, is_gate_lift, shared_plane
from tests.support.plane import wait_for

ID = "spark.relight.id=nightly"
FIXED_NAME = "spark.kubernetes.driver.pod.name=etl-driver"


def start_waiting(bench, *settings):
    """A submit that follows its driver, once its watch is open."""
    child = bench.start("submit", *bench.arguments(*settings, wait=True))
    pod = bench.await_release()
    assert wait_for(lambda: bench.proxy.streams, 60), "no watch was opened"
    return child, pod


def outcomes(bench):
    return [(row["state"], row["exit_code"]) for row in bench.history()]


class Endings(BenchTest):
    collector = True

    def with_sidecar(self):
        return self.bench.template(containers=[{"name": DRIVER}, {"name": "mesh", "image": "mesh:1"}])

    def test_a_sidecar_that_outlives_the_driver_is_neither_waited_for_nor_stopped(self):
        bench = self.bench
        child, pod = start_waiting(bench, self.with_sidecar())
        with bench.no_writes("the end of a driver"):
            bench.set_status(pod, "Running", {"mesh": None, DRIVER: 0})
            self.assertEqual(bench.finish(child)[0], 0)
        self.assertEqual(outcomes(bench), [("succeeded", 0)])

    def test_a_sidecar_that_succeeds_later_does_not_hide_the_drivers_failure(self):
        bench, settings = self.bench, (ID, self.with_sidecar())
        child, pod = start_waiting(bench, *settings)
        bench.set_status(pod, "Running", {"mesh": None, DRIVER: 7})
        self.assertEqual(bench.finish(child)[0], 1)
        bench.set_status(pod, "Failed", {"mesh": 0, DRIVER: 7})
        for journal in "same-journal", "empty-journal":
            with self.subTest(journal), bench.journal(journal):
                self.assertEqual(bench.run("submit", *bench.arguments(*settings))[0], 1)
                self.assertEqual(outcomes(bench), [("failed", 7)])

    def test_a_short_job_succeeds_though_its_pod_is_gone_before_the_release_is_answered(self):
        bench = self.bench

        def run_and_remove(request, forward):
            if not is_gate_lift(request):
                return forward()
            wait_for(lambda: bench.proxy.streams, 15)
            status, pod = forward()
            if status == 200:
                bench.set_status(pod, "Succeeded", {DRIVER: 0})
                bench.delete(pod)
            return status, pod

        with bench.faults(run_and_remove):
            self.assertIn("exit code: 0", bench.ok("submit", *bench.arguments(wait=True)))
        self.assertEqual(outcomes(bench), [("succeeded", 0)])

    def test_a_driver_that_ends_and_is_removed_while_the_watch_is_expired_is_lost(self):
        bench = self.bench
        child, pod = start_waiting(bench)
        expired = {"type": "ERROR", "object": {"kind": "Status", "code": 410, "reason": "Expired"}}

        def end_and_expire(_):
            if self.plane.pods(bench.namespace):
                bench.set_status(pod, "Succeeded", {DRIVER: 0})
                bench.delete(pod)
            return 200, json.dumps(expired) + "\n"

        bench.proxy.answer_watch = end_and_expire
        bench.proxy.cut_streams()
        code, output = bench.finish(child)
        self.assertEqual(code, 1)
        self.assertIn("deleted before its driver was seen to end", output)
        self.assertEqual(outcomes(bench), [("lost", None)])

    def test_executors_that_a_second_owner_would_keep_go_on_a_cancel(self):
        bench = self.bench
        bench.submit(ID)
        driver = bench.pod()
        workload = self.plane.must("POST", f"{bench.api}/configmaps", {"metadata": {"name": "workload"}})
        owners = [
            {"apiVersion": "v1", "kind": kind, "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"]}
            for kind, owner in (("Pod", driver), ("ConfigMap", workload))
        ]
        labels = {"spark-role": "executor", "spark-app-selector": app_id(driver)}
        for name in "exec-1", "exec-2":
            metadata = {"name": name, "labels": labels, "ownerReferences": owners}
            spec = {"containers": [{"name": "executor", "image": "spark:4"}]}
            self.plane.must("POST", f"{bench.api}/pods", {"metadata": metadata, "spec": spec})
        bench.ok("cancel", "nightly")
        self.assertEqual(self.plane.pods(bench.namespace), [])
        self.assertEqual(self.plane.must("GET", f"{bench.api}/configmaps/workload"), workload)


class PodsThatNeverLeave(BenchTest):
    """No kubelet confirms these pods' deletion. Each wait takes its bound of 30 s, so both begin at once."""

    collector = True

    @classmethod
    def setUpClass(cls):
        plane = shared_plane(tools.KUBERNETES, False, True)
        cls.namesake, cls.dead_node = (cls.enterClassContext(Bench(plane)) for _ in range(2))

        bench = cls.namesake
        bench.submit(FIXED_NAME, bench.template(nodeName="slow"))
        cls.previous = plane.must("DELETE", f"{bench.api}/pods/etl-driver?gracePeriodSeconds=600")
        cls.successor = bench.start("submit", *bench.arguments(FIXED_NAME))

        bench = cls.dead_node
        cls.settings = ID, "spark.relight.rerun=failed", bench.template(nodeName="dead")
        cls.waiter = bench.start("submit", *bench.arguments(*cls.settings, wait=True))
        assert wait_for(lambda: "Waiting for" in bench.output(cls.waiter), 60), bench.output(cls.waiter)
        bench.set_status(pod := bench.pod(), "Running", {DRIVER: None})
        cls.stuck = plane.must("DELETE", f"{bench.api}/pods/{pod['metadata']['name']}?gracePeriodSeconds=1")

    def test_the_wait_for_a_terminating_namesake_is_bounded(self):
        bench = self.namesake
        code, output = bench.finish(self.successor, 180)
        self.assertEqual(code, 1, output)
        self.assertRegex(output, r"etl-driver: it already exists.*terminating")
        self.assertGreater(sum(request.status == 409 for request in bench.proxy.writes()), 1)
        self.assertEqual(bench.pod()["metadata"], self.previous["metadata"])
        bench.expect_state("rolled_back")

    def test_a_dead_node_ends_the_wait_and_its_pod_is_neither_forced_nor_run_again(self):
        bench = self.dead_node
        code, output = bench.finish(self.waiter, 180)
        self.assertEqual(code, 1, output)
        self.assertIn("its node may have died", output)
        self.assertEqual(outcomes(bench), [("lost", None)])
        with bench.no_writes("a rerun beside a driver that may still run"):
            bench.recover()
            code, output = bench.run("submit", *bench.arguments(*self.settings))
        self.assertEqual(code, 1, output)
        self.assertIn("may still be running", output)
        self.assertEqual(bench.pod()["metadata"], self.stuck["metadata"])

        bench.delete(self.stuck)
        bench.submit(*self.settings)
        self.assertEqual(bench.expect_complete()["metadata"]["labels"]["relight.dev/attempt"], "2")


class DamagedJournal(BenchTest):
    collector = True

    def test_every_command_reports_it_and_changes_nothing(self):
        bench, journal = self.bench, self.bench.dir / "journal.db"
        bench.interrupt(is_gate_lift, False, ID)
        whole = {path: path.read_bytes() for path in (journal, journal.with_name("journal.db-wal"))}
        for path, damage in (
            (journal, lambda _: b""),
            (journal.with_name("journal.db-wal"), lambda content: content[:100] + b"noise" + content[105:]),
        ):
            damaged = whole | {path: damage(whole[path])}
            for file, content in damaged.items():
                file.write_bytes(content)
            for words in ["submit", *bench.arguments()], ["recover"], ["cancel", "nightly"], ["history"], ["doctor"]:
                with self.subTest(path.name, command=words[0]), bench.no_writes("a command on a damaged journal"):
                    code, output = bench.run(*words)
                    self.assertEqual(code, 1 if words == ["doctor"] else 2, output)
                    self.assertRegex(output, r"journal.db:\s+it\s+is\s+damaged")
                    self.assertTrue({file: file.read_bytes() for file in whole} == damaged, "it was changed")
