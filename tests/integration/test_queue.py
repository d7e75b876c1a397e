"""Waiting for room in a ResourceQuota."""

import json
import signal
import time
from datetime import datetime

from tests.support.bench import DRIVER, BenchTest, is_pod_create
from tests.support.daemon import SUBMISSIONS, serve
from tests.support.ends import create_executor, running, status_of
from tests.support.plane import stop, wait_for
from tests.support.proxy import refusal
from tests.support.quotas import WAIT, allow_cores, set_quota
from tests.support.resources import apache_application, application, install_definitions

SUBMITTER = {kind: ["get", "list", "watch", "create", "patch", "delete"] for kind in ("pods", "configmaps", "services")}


def named(name, *settings):
    return f"spark.relight.id={name}", f"spark.kubernetes.driver.pod.name={name}-driver", *WAIT, *settings


class QueueTest(BenchTest):
    collector = True

    def drivers(self):
        pods = self.plane.pods(self.bench.namespace)
        return {pod["metadata"]["name"][0]: pod for pod in pods if pod["metadata"]["labels"]["spark-role"] == "driver"}

    def state(self, name):
        return [row["state"] for row in self.bench.history("--id", name)][:1]

    def await_state(self, name, state):
        wait_for(lambda: self.bench.dir.joinpath("journal.db").exists() and self.state(name) == [state], 60, 0.1)
        self.assertEqual(self.state(name), [state], name)

    def await_words(self, child, words):
        wait_for(lambda: words in self.bench.output(child), 60)
        self.assertIn(words, self.bench.output(child))

    def start(self, name, *settings):
        child = self.bench.start("submit", *self.bench.arguments(*named(name, *settings)))
        self.await_words(child, "Waiting for quota")
        return child

    def finish(self, name):
        self.bench.set_status(self.drivers()[name], "Succeeded", {DRIVER: 0})


class Commands(QueueTest):
    def test_without_the_setting_it_fails_at_once_and_names_it(self):
        allow_cores(self.bench, 1)
        self.bench.submit()
        code, output = self.bench.run("submit", *self.bench.arguments())
        self.assertEqual(code, 1)
        self.assertRegex(output, "exceeded quota.*spark.relight.waitForQuota")
        status, reply = serve(self.bench).submit("b")
        self.assertEqual((status, reply["cause"]), (500, "quota"))
        self.assertIn("spark.relight.waitForQuota", reply["message"])

    def test_where_there_is_no_quota_nothing_is_queued(self):
        self.bench.submit(*named("a"))
        self.assertEqual(status_of(self.bench)["timeline"][0]["state"], "accepted")

    def test_they_go_in_order_and_say_what_is_short(self):
        allow_cores(self.bench, 3)
        self.bench.submit(*named("a"))
        second, third = self.start("b"), self.start("c", "spark.kubernetes.driver.request.cores=100m")
        self.assertRegex(
            self.bench.output(second), r"place 1 .*short of requests.cpu by 1 \(needs 2; of 3, 1 used and 1 reserved"
        )
        shown = status_of(self.bench, "c")
        self.assertEqual(shown["queue_position"], 2)
        self.assertRegex(shown["waiting_for"], "place 2 .*requests.cpu by 1")
        self.finish("a")
        self.assertEqual(self.bench.finish(second)[0], 0)
        self.await_words(third, "place 1")
        self.assertEqual(set(self.drivers()), {"a", "b"})
        third.send_signal(signal.SIGTERM)
        self.assertEqual((self.bench.finish(third)[0], self.state("c")), (1, ["rolled_back"]))

    def test_the_resume_window_counts_from_admission(self):
        allow_cores(self.bench, 2)
        self.bench.submit(*named("a"))
        child = self.start("b")
        time.sleep(3)  # so that the two times can be told apart

        def kill_at_the_pod(request, forward):
            return child.kill() if is_pod_create(request) else forward()

        with self.bench.faults(kill_at_the_pod):
            self.finish("a")
            self.bench.finish(child)
        shown = status_of(self.bench, "b")
        self.assertEqual(shown["state"], "accepted")
        self.bench.recover()
        deadline = self.drivers()["b"]["metadata"]["annotations"]["relight.dev/resume-deadline"]
        accepted, admitted, until = map(datetime.fromisoformat, (shown["accepted_at"], shown["admitted_at"], deadline))
        self.assertGreater((admitted - accepted).total_seconds(), 1)
        self.assertAlmostEqual((until - admitted).total_seconds(), 600, delta=1.1)

    def test_a_killed_one_blocks_nobody_and_its_repeat_gets_its_place_back(self):
        allow_cores(self.bench, 2)
        self.bench.submit(*named("a"))
        stop(self.start("b"))
        self.assertIn("place 1", self.bench.output(self.start("c")))
        self.bench.recover()
        self.assertEqual(self.state("b"), ["rolled_back"])
        repeat = self.start("b")
        self.assertEqual([status_of(self.bench, name)["queue_position"] for name in "bc"], [1, 2])
        self.finish("a")
        self.assertEqual((self.bench.finish(repeat)[0], set(self.drivers())), (0, {"a", "b"}))

    def test_after_the_resume_window_a_repeat_goes_to_the_back(self):
        allow_cores(self.bench, 2)
        self.bench.submit(*named("a"))
        stop(self.start("b"))
        self.start("c")
        self.bench.recover("--resume-window", "0s")
        time.sleep(1.5)  # the server tells its time in whole seconds
        self.assertIn("place 2", self.bench.output(self.start("b")))

    def test_a_cancel_ends_a_waiting_command_and_a_waiter(self):
        allow_cores(self.bench, 2)
        self.bench.submit(*named("a"))
        children = self.start("b"), self.bench.start("wait", "b")
        self.bench.ok("cancel", "b")
        self.assertEqual([self.bench.finish(child)[0] for child in children], [1, 1])
        self.assertEqual(self.state("b"), ["cancelled"])

    def test_what_never_fits_and_what_waits_in_vain_fail_with_the_cause_quota(self):
        allow_cores(self.bench, 2)
        self.bench.submit(*named("a"))
        for name, setting, words in (
            ("b", "spark.executor.instances=2", "can never fit: .* need 3 of requests.cpu, and .* allows only 2"),
            ("c", "spark.relight.waitForQuota=1s", "the wait for quota is over: .*short of requests.cpu by 2"),
        ):
            code, output = self.bench.run("submit", *self.bench.arguments(*named(name, setting)))
            self.assertEqual((code, status_of(self.bench, name)["cause"]), (1, "quota"))
            self.assertRegex(output, words)

    def test_executors_that_leave_out_what_the_quota_counts_never_fit(self):
        set_quota(self.bench, {"limits.cpu": "9"})
        code, output = self.bench.run(
            "submit", *self.bench.arguments(*named("a", "spark.kubernetes.driver.limit.cores=1"))
        )
        self.assertEqual(code, 1)
        self.assertIn("counts limits.cpu", output)

    def test_limits_may_come_from_a_limit_range_that_it_cannot_see(self):
        self.plane.grant(self.bench.namespace, SUBMITTER | {"resourcequotas": ["list", "watch"]})
        set_quota(self.bench, {"limits.cpu": "9"})
        defaults = {"metadata": {"name": "usual"}, "spec": {"limits": [{"type": "Container", "default": {"cpu": "1"}}]}}
        self.plane.must("POST", f"{self.bench.api}/limitranges", defaults)
        with self.bench.as_submitter():
            self.bench.submit(*named("a"))
            self.bench.submit(*named("b", "spark.kubernetes.driver.limit.cores=1"))

    def test_a_scoped_quota_holds_only_what_it_covers(self):
        set_quota(self.bench, {"pods": "0"}, scopes=["Terminating"])
        self.bench.submit(*named("a"))
        mortal = self.bench.template("executor", activeDeadlineSeconds=60)
        code, output = self.bench.run("submit", *self.bench.arguments(*named("b", mortal)))
        self.assertEqual(code, 1)
        self.assertIn("need 1 of pods", output)

    def test_a_reservation_ends_when_its_executors_have_existed_or_after_ten_minutes(self):
        allow_cores(self.bench, 3)
        self.bench.submit(*named("a"))
        with self.bench.journal("empty-journal"):
            child = self.start("b")
        self.bench.delete(create_executor(self.bench, self.drivers()["a"], 1))
        self.assertEqual(self.bench.finish(child)[0], 0)
        self.finish("a")
        child = self.start("c")
        self.bench.set_status(self.drivers()["b"], "Running", containerStatuses=[running(DRIVER, 601)])
        self.assertEqual(self.bench.finish(child)[0], 0)

    def test_it_stands_aside_for_a_batch_scheduler(self):
        allow_cores(self.bench, 0)
        for setting in (
            "spark.kubernetes.driver.label.kueue.x-k8s.io/queue-name=main",
            "spark.kubernetes.scheduler.name=volcano",
            "spark.kubernetes.scheduler.name=yunikorn",
        ):
            code, output = self.bench.run("submit", *self.bench.arguments(*WAIT, setting))
            self.assertEqual(code, 1)
            self.assertRegex(output, "cannot create Pod.*exceeded quota")
            self.assertNotIn("waitForQuota", output)

    def test_a_refusal_after_admission_sends_it_back_to_its_place(self):
        allow_cores(self.bench, 9)
        for name, plural in ("a", "/pods"), ("b", "/services"):
            refused = []

            def refuse_once(request, forward, plural=plural, refused=refused):
                if refused or not (request.writes and request.path.endswith(plural)):
                    return forward()
                refused.append(request)
                return refusal(403, "Forbidden", "exceeded quota: team, requested: x=1, used: x=1, limited: x=1")

            with self.bench.faults(refuse_once):
                self.bench.submit(*named(name))
            states = [entry["state"] for entry in status_of(self.bench, name)["timeline"]]
            self.assertEqual((states.count("accepted"), states[-1]), (2, "released"))

    def test_without_the_right_to_see_quotas_only_the_oldest_tries_again(self):
        self.plane.grant(self.bench.namespace, SUBMITTER)
        allow_cores(self.bench, 1)
        self.bench.submit("spark.kubernetes.driver.pod.name=a-driver")
        with self.bench.as_submitter():
            code, output = self.bench.run("submit", *self.bench.arguments(*named("d", "spark.driver.cores=2")))
            self.assertEqual((code, "can never fit" in output), (1, True), output)
            second = self.start("b")
            self.start("c")

        def tries():
            return [
                json.loads(one.body)["metadata"]["name"]
                for one in self.bench.proxy.requests
                if "/pods?dryRun" in one.path
            ]

        self.assertTrue(wait_for(lambda: tries().count("b-driver") >= 2, 60))
        self.assertNotIn("c-driver", tries())
        self.finish("a")
        self.assertEqual((self.bench.finish(second)[0], self.state("c")), (0, ["queued"]))


class Requests(QueueTest):
    def test_order_survives_a_kill_and_the_metrics_tell_of_the_queue(self):
        allow_cores(self.bench, 2)
        daemon = serve(self.bench)
        self.assertEqual([daemon.submit(name, *named(name))[0] for name in "abcdb"], [201, 202, 202, 202, 202])
        self.assertEqual(daemon.submit("b", *named("b", "spark.driver.memory=2g"))[0], 400)
        self.assertEqual(daemon.call("DELETE", f"{SUBMISSIONS}/c")[1]["state"], "cancelled")
        label = f'namespace="{self.bench.namespace}"'
        self.assertEqual(daemon.metrics()[f"relight_queue_length{{{label}}}"], 2)
        self.assertEqual(daemon.metrics()["relight_oldest_unsettled_age_seconds"], 0)
        stop(daemon.process)
        self.finish("a")
        self.bench.recover()
        self.assertEqual(self.state("b"), ["queued"])
        daemon = serve(self.bench)
        self.await_state("b", "released")
        self.assertEqual(self.state("d"), ["queued"])
        self.finish("b")
        self.await_state("d", "released")
        self.assertEqual(daemon.metrics()[f'relight_queue_wait_seconds_count{{admitted="true",{label}}}'], 2)

    def test_a_made_up_id_outlives_the_daemon_once_its_caller_has_it(self):
        allow_cores(self.bench, 2)
        daemon = serve(self.bench)
        daemon.submit("a", *named("a"))
        doomed = daemon.submit("b", *named("b", "spark.relight.onInterrupt=rollback"))
        status, reply = daemon.submit(None, *WAIT)
        self.assertEqual((doomed[0], status, reply["state"]), (202, 202, "queued"))
        stop(daemon.process)
        self.finish("a")
        serve(self.bench)
        self.await_state(reply["submission_id"], "released")
        self.assertEqual(self.state("b"), ["rolled_back"])

    def test_a_wait_runs_out_though_a_watch_keeps_failing(self):
        allow_cores(self.bench, 2)
        self.bench.proxy.fault = lambda request, forward: (
            refusal(500, "InternalError", "down") if "/limitranges" in request.path else forward()
        )
        daemon = serve(self.bench)
        self.assertEqual(daemon.submit("a", *named("a", "spark.relight.waitForQuota=8s"))[0], 202)
        self.await_state("a", "rolled_back")
        self.assertIn("what the queue for quota goes by", daemon.output())

    def test_one_that_is_not_first_runs_out_too(self):
        allow_cores(self.bench, 2)
        daemon = serve(self.bench)
        for name, wait in ("a", "1h"), ("b", "1h"), ("c", "3s"):
            daemon.submit(name, *named(name, f"spark.relight.waitForQuota={wait}"))
        self.await_state("c", "rolled_back")
        status, reply = daemon.submit("d", *named("d", "spark.executor.instances=7"))
        self.assertEqual((status, reply["cause"], self.state("b")), (500, "quota", ["queued"]))


class LateCreates(QueueTest):
    def expect_it_passes_the_first(self, queue):
        """Its pod takes room, so the first could otherwise wait for it, and it for the first."""
        refused, creates = {"a-driver", "b-driver"}, {}

        def refuse(request, forward):
            pod = json.loads(request.body) if request.method == "POST" and "/pods" in request.path else None
            if not pod or pod["metadata"]["name"] not in refused:
                return forward()
            if is_pod_create(request):
                creates[pod["metadata"]["name"]] = pod
            return refusal(403, "Forbidden", "exceeded quota: team, requested: x=1, used: x=1, limited: x=1")

        with self.bench.faults(refuse):
            for name in "ab":
                queue(name)
            refused.remove("b-driver")
            late = self.plane.must("POST", f"{self.bench.api}/pods", creates["b-driver"])
            self.await_state("b", "released")
            self.assertEqual(self.drivers()["b"]["metadata"]["uid"], late["metadata"]["uid"])
            self.assertEqual(set(self.drivers()), {"b"})

    def test_of_a_command(self):
        self.expect_it_passes_the_first(self.start)

    def test_of_a_request(self):
        daemon = serve(self.bench)
        self.expect_it_passes_the_first(lambda name: self.assertEqual(daemon.submit(name, *named(name))[0], 202))


class Resources(QueueTest):
    def setUp(self):
        super().setUp()
        install_definitions(self.plane)
        allow_cores(self.bench, 3)  # a driver, and Spark's two executors

    def test_they_wait_by_default_and_that_is_no_attempt(self):
        daemon = serve(self.bench, "--applications")
        application(self.bench, "a").await_driver()
        second = application(self.bench, "b")
        second.await_event("SparkApplicationWaiting", "place 1")
        third = apache_application(self.bench, "c")
        third.await_event("SparkApplicationWaiting", "requests.cpu")
        stop(daemon.process)
        serve(self.bench, "--applications")
        self.finish("a")
        self.assertEqual(second.await_state("SUBMITTED")["submissionAttempts"], 1)
        self.assertEqual(self.state("c"), ["queued"])
        self.finish("b")
        third.await_driver()

    def test_those_that_a_daemon_finds_at_its_start_join_oldest_first(self):
        names = "edcba"
        for name in names:
            application(self.bench, name)
            time.sleep(1)  # a creationTimestamp is whole seconds
        serve(self.bench, "--applications")
        self.await_state("e", "released")
        for name in names[1:]:
            self.await_state(name, "queued")
        self.assertEqual([status_of(self.bench, name)["queue_position"] for name in names[1:]], [1, 2, 3, 4])

    def test_one_that_is_edited_suspended_or_deleted_leaves_the_queue(self):
        daemon = serve(self.bench, "--applications")
        application(self.bench, "a").await_driver()
        waiting = {name: application(self.bench, name) for name in "bcde"}
        for name in waiting:
            self.await_state(name, "queued")
        waiting["b"].edit(suspend=True)
        self.await_state("b", "rolled_back")
        waiting["c"].edit(arguments=["other"])
        self.assertTrue(wait_for(lambda: len(self.bench.history("--id", "c")) == 2, 60))
        stop(daemon.process)
        for name in "de":
            self.plane.must("DELETE", waiting[name].path)
        serve(self.bench, "--applications")
        self.finish("a")
        self.assertIn("other", waiting["c"].await_driver()["spec"]["containers"][0]["args"])
        self.assertEqual((self.state("d"), self.state("e")), (["rolled_back"], ["rolled_back"]))

    def test_a_request_says_when_it_is_behind_one_that_nobody_admits(self):
        operator = serve(self.bench, "--applications")
        operator.submit("a", *named("a"))
        application(self.bench, "b")
        self.await_state("b", "queued")
        stop(operator.process)
        allow_cores(self.bench, 100)
        self.assertEqual(serve(self.bench).submit("c", *named("c"))[0], 202)
        self.assertIn("a daemon with --applications", self.bench.ok("status", "c"))

    def test_a_wait_that_runs_out_fails_the_submission(self):
        serve(self.bench, "--applications", "--wait-for-quota", "2s")
        application(self.bench, "a").await_driver()
        second = application(self.bench, "b")
        second.until(lambda _: "quota: the wait for quota is over" in second.message(), "it has failed")
        self.assertEqual(len(self.bench.history("--id", "b")), 1)
