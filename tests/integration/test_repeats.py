"""A second command with the same id, or the same pod name."""

from tests.support.bench import DRIVER, BenchTest, app_id, is_gate_lift, is_pod_create
from tests.support.plane import MERGE, wait_for

ID = "spark.relight.id=nightly"
RERUN = "spark.relight.rerun=failed"
FIXED_NAME = "spark.kubernetes.driver.pod.name=etl-driver"


class Repeats(BenchTest):
    collector = True

    def test_an_ended_id_reports_its_outcome_and_runs_nothing(self):
        bench = self.bench
        bench.submit(ID)
        bench.set_status(bench.pod(), "Failed", {DRIVER: 7})
        for journal in ("same-journal", "empty-journal"):
            with self.subTest(journal), bench.journal(journal), bench.no_writes("a repeat of an ended id"):
                code, output = bench.run("submit", *bench.arguments(ID))
                self.assertEqual(code, 1)
                self.assertRegex(output, r"(?s)pod name: pi-.*exit code: 7\n.*Nothing ran")

    def test_two_journals_that_race_for_an_id_start_one_driver(self):
        bench, raced = self.bench, []

        def other_worker_wins(request, forward):
            if is_pod_create(request) and not raced:
                raced.append(True)
                with bench.journal("empty-journal"):
                    bench.submit(ID)
            return forward()

        with bench.faults(other_worker_wins):
            bench.submit(ID)
        rows = bench.history()
        self.assertEqual([row["state"] for row in rows], ["released", "rolled_back"])
        self.assertEqual(rows[0]["app_id"], app_id(bench.expect_complete()))

    def test_settings_that_cannot_be_rendered_replace_nothing(self):
        bench = self.bench
        bench.interrupt(is_gate_lift, False, ID)
        settings = ID, "spark.kubernetes.driver.label.revision=2", "spark.relight.confConfigMap=absent"
        for journal in ("same-journal", "empty-journal"):
            with self.subTest(journal), bench.journal(journal), bench.no_writes("a repeat with bad input"):
                self.assertEqual(bench.run("submit", *bench.arguments(*settings))[0], 2)

    def test_a_dying_driver_is_not_reported_as_deployed(self):
        bench = self.bench
        held = bench.template(metadata={"finalizers": ["example.com/hold"]})
        bench.submit(ID, held)
        bench.set_status(bench.pod(), "Running", {DRIVER: None})
        bench.delete(bench.pod())
        with bench.journal("empty-journal"):
            self.assertEqual(bench.run("submit", *bench.arguments(ID, held))[0], 1)

    def test_wait_follows_a_later_attempt_from_another_journal(self):
        bench = self.bench
        bench.submit(ID, RERUN, FIXED_NAME)
        bench.set_status(bench.pod(), "Failed", {DRIVER: 1})
        with bench.journal("empty-journal"):
            bench.submit(ID, RERUN, FIXED_NAME)
        bench.set_status(bench.pod(), "Succeeded", {DRIVER: 0})
        self.assertIn("attempt 2", bench.ok("wait", "nightly"))

    def test_a_rerun_under_a_fixed_name_replaces_the_ended_pod(self):
        bench = self.bench
        bench.submit(ID, RERUN, FIXED_NAME)
        bench.set_status(bench.pod(), "Failed", {DRIVER: 1})
        bench.submit(ID, RERUN, FIXED_NAME)
        self.assertEqual(bench.expect_complete()["metadata"]["labels"]["relight.dev/attempt"], "2")
        self.assertEqual([(row["attempt"], row["state"]) for row in bench.history()], [(2, "released"), (1, "failed")])

    def test_a_terminating_namesake_is_waited_for(self):
        bench = self.bench
        bench.submit(FIXED_NAME, bench.template(metadata={"finalizers": ["example.com/hold"]}))
        bench.delete(bench.pod())
        child = bench.start("submit", *bench.arguments(FIXED_NAME))
        self.assertTrue(wait_for(lambda: sum(r.status == 409 for r in bench.proxy.writes()) > 1, 30))
        self.plane.must("PATCH", f"{bench.api}/pods/etl-driver", {"metadata": {"finalizers": None}}, MERGE)
        self.assertEqual(bench.finish(child)[0], 0)
        bench.expect_complete()

    def test_an_operator_that_crashed_replaces_only_its_unreleased_driver(self):
        bench = self.bench
        made = self.plane.must("POST", f"{bench.api}/configmaps", {"metadata": {"name": "application"}})["metadata"]
        owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": made["name"], "uid": made["uid"], "controller": True}
        settings = FIXED_NAME, bench.template(metadata={"ownerReferences": [owner]})
        bench.interrupt(is_gate_lift, False, "spark.relight.id=first", *settings)
        bench.submit("spark.relight.id=second", *settings)
        self.assertEqual(bench.expect_complete()["metadata"]["annotations"]["relight.dev/id"], "second")

        with bench.same_pods("a third id"):
            code, output = bench.run("submit", *bench.arguments("spark.relight.id=third", *settings))
        self.assertEqual(code, 1)
        self.assertRegex(output, r"code=409.*the submission second")
