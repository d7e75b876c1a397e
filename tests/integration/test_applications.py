"""`relight serve --applications`: both operators' SparkApplications, from their creation to their deletion."""

import itertools
import json
import time

from tests.support.bench import DRIVER, Bench, BenchTest, is_conf_create, is_gate_lift
from tests.support.crds import VOLCANO, install_kind
from tests.support.daemon import Daemon, serve
from tests.support.ends import EXECUTOR, ago, container_status, executor_pod, exited, kubelet_with, status_of
from tests.support.plane import MERGE, free_port, stop, wait_for
from tests.support.proxy import refusal
from tests.support.resources import (
    apache_application,
    application,
    await_collector,
    install_definitions,
    released_drivers,
    versions_in,
)

ON = "--applications"
READY = [{"type": "Ready", "status": "True"}]
RETRY = {"type": "OnFailure", "onFailureRetries": 2, "onFailureRetryInterval": 1}
TRACEBACK = (
    'Traceback (most recent call last):\n  File "/opt/pi.py", line 9, in <module>\nValueError: no hunter2hunter2\n'
)


class ApplicationTest(BenchTest):
    collector = True

    def setUp(self):
        super().setUp()
        install_definitions(self.plane)

    def start_executor(self, driver, number, phase="Running"):
        pod = executor_pod(driver, number)
        inherited = {key: value for key, value in driver["metadata"]["labels"].items() if "operator" in key}
        pod["metadata"]["labels"] |= inherited
        pod = self.plane.must("POST", f"{self.bench.api}/pods", pod)
        self.bench.set_status(pod, phase, {EXECUTOR: None if phase == "Running" else 1}, conditions=READY)
        return pod

    def rows(self):
        return [(row["attempt"], row["state"]) for row in reversed(self.bench.history())]

    def fail_driver(self, app, after=None):
        pod = app.await_driver(after)
        self.bench.set_status(pod, "Failed", {DRIVER: 1})
        return pod


class Kubeflow(ApplicationTest):
    def test_a_run_has_the_operators_states_events_and_metrics(self):
        await_collector(self.bench)
        daemon = serve(self.bench, ON, "--ingress-url-format", "https://ui.example.com/{{$appName}}")
        app = application(self.bench, metadata={"labels": {"app_type": "etl", "kueue.x-k8s.io/queue-name": "a"}})
        pod = app.await_driver()
        self.assertEqual(
            pod["metadata"]["ownerReferences"], [app.as_owner() | {"controller": True, "blockOwnerDeletion": True}]
        )
        self.assertFalse([key for key in pod["metadata"]["labels"] if "kueue" in key or "launched-by" in key])
        status = app.until(lambda status: "webUIAddress" in status["driverInfo"], "the UI has an address")
        address = self.plane.must("GET", f"{self.bench.api}/services/pi-ui-svc")["spec"]["clusterIP"]
        self.assertEqual(status["applicationState"], {"state": "SUBMITTED"})
        self.assertEqual(
            status["driverInfo"],
            {
                "podName": "pi-driver",
                "webUIServiceName": "pi-ui-svc",
                "webUIPort": 4040,
                "webUIAddress": f"{address}:4040",
                "webUIIngressName": "pi-ui-ingress",
                "webUIIngressAddress": "https://ui.example.com/pi",
            },
        )

        self.bench.set_status(pod, "Running", {DRIVER: None})
        steady, failed, spare = (self.start_executor(pod, *its) for its in ((1,), (2, "Failed"), (3,)))
        self.bench.delete(spare)
        names = [one["metadata"]["name"] for one in (steady, failed, spare)]
        wanted = dict(zip(names, ("RUNNING", "FAILED", "UNKNOWN"), strict=True))
        app.until(lambda status: status.get("executorState") == wanted, "each executor is shown")
        for gauge in "application", "executor":
            self.assertTrue(
                wait_for(lambda g=gauge: daemon.metrics()[f'spark_{g}_running_count{{app_type="etl"}}'] == 1, 30)
            )

        self.bench.set_status(pod, "Succeeded", {DRIVER: 0})
        self.assertEqual(
            list(app.await_state("COMPLETED")["executorState"].values()), ["COMPLETED", "FAILED", "COMPLETED"]
        )
        self.assertEqual(app.states(), ["SUBMITTED", "RUNNING", "SUCCEEDING", "COMPLETED"])
        for reason in (
            "SparkApplicationSubmitted",
            "SparkDriverRunning",
            "SparkExecutorFailed",
            "SparkApplicationCompleted",
        ):
            app.await_event(reason)
        metrics = daemon.metrics()
        counted = "count", "submit_count", "success_count", "start_latency_seconds_count", "running_count"
        self.assertEqual([metrics[f'spark_application_{name}{{app_type="etl"}}'] for name in counted], [1, 1, 1, 1, 0])

        self.plane.must("DELETE", app.path)
        self.assertTrue(wait_for(lambda: not self.plane.must("GET", f"{self.bench.api}/services")["items"], 60))
        shown = status_of(self.bench, "pi")
        self.assertEqual((shown["origin"], shown["state"], shown["job"]["image"]), ("resource", "succeeded", "spark:4"))

    def test_the_message_says_why_it_is_pending_and_why_it_failed(self):
        serve(self.bench, ON)
        app = application(self.bench, sparkConfigMap="absent", sparkConf={"spark.db.password": "hunter2hunter2"})
        app.until(lambda _: "it mounts what does not exist: ConfigMap absent" in app.message(), "the mount is named")
        no_image = container_status(DRIVER, waiting={"reason": "ImagePullBackOff"})
        self.bench.set_status(self.bench.pod(), "Pending", containerStatuses=[no_image])
        app.await_event("SparkDriverPending", "ImagePullBackOff")
        with self.bench.faults(kubelet_with(TRACEBACK)):
            self.bench.set_status(self.bench.pod(), "Failed", containerStatuses=[exited(DRIVER, 1)])
            app.await_state("FAILED")
        self.assertEqual(
            app.message(), "application_error: the driver exited with 1 (Error): ValueError: no *********(redacted)"
        )

    def test_the_backoff_has_a_cap_and_a_healthy_run_resets_it(self):
        daemon, app = serve(self.bench, ON), application(self.bench, restartPolicy={"type": "Always"})
        pod = app.await_driver()
        app.await_state("SUBMITTED")
        stop(daemon.process)
        self.bench.set_status(pod, "Failed", {DRIVER: 1})
        failing = {"applicationState": {"state": "FAILING"}, "submissionAttempts": 900, "terminationTime": ago(0)}
        app.set_status(**failing, lastSubmissionAttemptTime=ago(290))  # 900 times 5 s would be over an hour
        serve(self.bench, ON)
        time.sleep(2)
        self.assertEqual(app.status()["applicationState"]["state"], "FAILING")
        pod = app.await_driver(after=pod)
        self.assertEqual(app.await_state("SUBMITTED")["submissionAttempts"], 901)
        app.set_status(**failing, lastSubmissionAttemptTime=ago(700))
        app.await_driver(after=pod)
        self.assertEqual(app.await_state("SUBMITTED")["submissionAttempts"], 1)

    def test_a_refused_submission_is_tried_again_as_the_policy_says(self):
        def quota(request, forward):
            return (
                refusal(403, "Forbidden", "exceeded quota: q")
                if request.writes and "/services" in request.path
                else forward()
            )

        serve(self.bench, ON, "--wait-for-quota", "0")
        policy = {"type": "OnFailure", "onSubmissionFailureRetries": 1, "onSubmissionFailureRetryInterval": 1}
        with self.bench.faults(quota):
            app = application(self.bench, restartPolicy=policy)
            status = app.await_state("FAILED")
        self.assertEqual((status["submissionAttempts"], status.get("executionAttempts")), (2, None))
        self.assertRegex(app.message(), "^quota: cannot create Service")
        self.assertEqual((app.states(), released_drivers(self.bench)), (["SUBMISSION_FAILED", "FAILED"], set()))

    def test_its_status_is_written_once_a_second_however_executors_churn(self):
        serve(self.bench, ON)
        app = application(self.bench)
        app.await_state("SUBMITTED")
        driver, pods = self.bench.pod(), f"{self.bench.api}/pods"

        def add_executor(number):
            pod = executor_pod(driver, number)
            pod["metadata"]["labels"]["sparkoperator.k8s.io/app-name"] = app.name
            self.plane.must("POST", pods, pod)

        add_executor(0)
        app.until(lambda status: status.get("executorState"), "an executor is shown")
        collection, began = app.path.rpartition("/")[0], time.monotonic()
        since = self.plane.must("GET", collection)["metadata"]["resourceVersion"]
        for number in range(1, 300):
            add_executor(number)
        app.until(lambda status: len(status["executorState"]) == 300, "all are shown")
        taken = time.monotonic() - began
        self.assertLessEqual(len(versions_in(self.bench, collection, since)), taken + 2)

    def test_a_bad_one_fails_alone_and_for_good_until_it_is_mended(self):
        serve(self.bench, ON)
        always = {"type": "Always", "onSubmissionFailureRetryInterval": 1}
        bad = application(self.bench, "bad", driver={"memory": "1Gi"}, restartPolicy=always)
        reader = application(self.bench, "reader", sparkConf={"spark.kubernetes.driver.podTemplateFile": "/etc/hosts"})
        good = application(self.bench, executor={"memoryLimit": "2g"})
        self.assertEqual(
            good.await_event("SparkApplicationFieldIgnored", "spec.executor.memoryLimit")["type"], "Warning"
        )
        good.await_driver()
        for app, words in (bad, "spec.driver.memory"), (reader, "the daemon reads none"):
            app.await_state("FAILED")
            self.assertIn(words, app.message())
        time.sleep(2)
        self.assertEqual((bad.states(), status_of(self.bench, "bad")["cause"]), (["FAILED"], "invalid"))
        bad.edit(driver={"memory": "1g"})
        bad.await_driver()

    def test_edits_and_suspensions_stop_the_driver_on_the_record(self):
        serve(self.bench, ON)
        app = application(self.bench)
        first = app.await_driver()
        app.edit(arguments=["second"])
        second = app.await_driver(after=first)
        app.edit(suspend=True)
        app.await_state("SUSPENDED")
        app.edit(suspend=False)
        app.await_driver(after=second)
        self.assertEqual(app.await_state("SUBMITTED")["executionAttempts"], 2)
        self.assertEqual(
            app.states(),
            [
                "SUBMITTED",
                "INVALIDATING",
                "PENDING_RERUN",
                "SUBMITTED",
                "SUSPENDING",
                "SUSPENDED",
                "RESUMING",
                "SUBMITTED",
            ],
        )
        self.assertEqual(
            [row["reason"] for row in self.bench.history("--state", "cancelled")],
            ["cancelled by the suspension of its SparkApplication", "cancelled by an edit of its SparkApplication"],
        )

    def test_a_group_goes_at_the_end_and_the_driver_stays(self):
        install_kind(self.plane, VOLCANO, "PodGroup")
        serve(self.bench, ON)
        app = application(self.bench, batchScheduler="volcano")
        group = f"/apis/{VOLCANO}/namespaces/{self.bench.namespace}/podgroups/spark-pi-pg"
        pod = app.await_driver()
        self.plane.must("GET", group)
        self.bench.set_status(pod, "Succeeded", {DRIVER: 0})
        app.await_state("COMPLETED")
        self.assertEqual((self.plane.call("GET", group)[0], len(self.plane.pods(self.bench.namespace))), (404, 1))

    def test_nothing_is_written_while_nothing_changes(self):
        daemon = serve(self.bench, ON)
        running, done, held = (application(self.bench, name, suspend=name == "held") for name in ("a", "b", "held"))
        self.bench.set_status(running.await_driver(), "Running", {DRIVER: None})
        self.fail_driver(done)
        for app, state in (running, "RUNNING"), (done, "FAILED"), (held, "SUSPENDED"):
            app.await_state(state)
        stop(daemon.process)
        with self.bench.journal("empty-journal"), self.bench.no_writes("a daemon with nothing to do"):
            serve(self.bench, ON)
            self.assertTrue(wait_for(lambda: [row["origin"] for row in self.bench.history()] == ["resource"] * 2, 30))
            time.sleep(2)


class Apache(ApplicationTest):
    def history(self, status):
        return [
            state["currentStateSummary"]
            for _, state in sorted(status["stateTransitionHistory"].items(), key=lambda entry: int(entry[0]))
        ]

    def test_its_health_follows_its_executors(self):
        serve(self.bench, ON)
        app = apache_application(self.bench, instanceConfig={"initExecutors": 2, "minExecutors": 2, "maxExecutors": 3})
        pod = app.await_driver()
        self.bench.set_status(pod, "Running", {DRIVER: None}, conditions=READY)
        app.await_state("DriverReady")
        executors = []
        for state in "InitializedBelowThresholdExecutors", "RunningWithPartialCapacity", "RunningHealthy":
            executors.append(self.start_executor(pod, len(executors) + 1))
            app.await_state(state)
        for executor in executors:
            self.bench.delete(executor)
        status = app.await_state("RunningWithBelowThresholdExecutors")
        self.assertEqual(self.history(status)[:4], ["Submitted", "DriverRequested", "DriverStarted", "DriverReady"])

    def test_a_failures_log_is_kept_before_its_driver_is_deleted(self):
        serve(self.bench, ON)
        restarts = {"restartPolicy": "OnFailure", "maxRestartAttempts": 1, "restartBackoffMillis": 1}
        app = apache_application(self.bench, restartConfig=restarts)
        with self.bench.faults(kubelet_with(TRACEBACK)):
            second = self.fail_driver(app, after=self.fail_driver(app))
            status = app.await_state("ResourceReleased")
        self.assertEqual((second["metadata"]["name"], self.plane.pods(self.bench.namespace)), ("pi-1-driver", []))
        self.assertEqual(self.history(status), ["ScheduledToRestart", "DriverRequested", "Failed", "ResourceReleased"])
        self.assertEqual(self.history(status["previousAttemptSummary"])[-1], "Failed")
        self.assertIn("ValueError", json.dumps(status))
        self.assertIn("ValueError", self.bench.ok("logs", "pi"))

    def test_so_is_the_log_of_any_driver_that_is_deleted(self):
        serve(self.bench, ON)
        done, expiring = (
            apache_application(self.bench, "done"),
            application(self.bench, "expiring", timeToLiveSeconds=0),
        )
        suspended = application(self.bench, "suspended")
        with self.bench.faults(kubelet_with("Pi is roughly 3.14\n")):
            for app in done, expiring:
                self.bench.set_status(app.await_driver(), "Succeeded", {DRIVER: 0})
            self.bench.set_status(suspended.await_driver(), "Running", {DRIVER: None})
            self.assertTrue(wait_for(lambda: self.bench.history("--state", "running"), 30))
            suspended.edit(suspend=True)
            done.await_state("ResourceReleased")
            suspended.await_state("SUSPENDED")
            self.assertTrue(wait_for(lambda: not expiring.exists(), 60))
        for app in done, expiring, suspended:
            self.assertIn("Pi is roughly", self.bench.ok("logs", app.name))

    def test_a_driver_is_retained_and_then_released_and_the_resource_expires(self):
        serve(self.bench, ON)
        app = apache_application(self.bench, resourceRetainPolicy="OnFailure")
        self.fail_driver(app)
        app.await_state("TerminatedWithoutReleaseResources")
        self.bench.pod()
        app.edit(applicationTolerations={"resourceRetainDurationMillis": 1})
        app.await_state("ResourceReleased")
        self.assertEqual(self.plane.pods(self.bench.namespace), [])
        app.edit(applicationTolerations={"ttlAfterStopMillis": 1})
        self.assertTrue(wait_for(lambda: not app.exists(), 60))
        self.assertEqual(self.rows(), [(1, "failed")])

    def test_each_timeout_ends_the_attempt(self):
        serve(self.bench, ON)
        for name, outcome, cause, conditions in (
            ("driver-start", "DriverStartTimedOut", "start_timeout", None),
            ("driver-ready", "DriverReadyTimedOut", "cancelled", []),
            ("executor-start", "ExecutorsStartTimedOut", "cancelled", READY),
        ):
            with self.subTest(name):
                key = name.replace("-s", "S").replace("-r", "R") + "TimeoutMillis"
                app = apache_application(
                    self.bench, name, instanceConfig={"initExecutors": 1}, applicationTimeoutConfig={key: 1000}
                )
                if conditions is not None:
                    self.bench.set_status(app.await_driver(), "Running", {DRIVER: None}, conditions=conditions)
                self.assertEqual(self.history(app.await_state("ResourceReleased"))[-2], outcome)
                self.assertEqual(status_of(self.bench, name)["cause"], cause)


class Cancelling(ApplicationTest):
    def test_no_restart_follows_a_cancel_from_any_journal(self):
        serve(self.bench, ON)
        for journal in "same-journal", "empty-journal":
            kubeflows = application(self.bench, f"k-{journal}", restartPolicy={"type": "Always"})
            apaches = apache_application(
                self.bench, f"a-{journal}", restartConfig={"restartPolicy": "Always", "restartBackoffMillis": 1}
            )
            for app, state in (kubeflows, "FAILED"), (apaches, "ResourceReleased"):
                self.bench.set_status(app.await_driver(), "Running", {DRIVER: None})
                with self.bench.journal(journal):
                    self.bench.ok("cancel", app.name, "-n", self.bench.namespace)
                self.assertIn("cancelled by", json.dumps(app.await_state(state)))
        self.assertEqual((len(released_drivers(self.bench)), self.plane.pods(self.bench.namespace)), (4, []))

    def test_nor_one_during_the_backoff_but_an_edit_runs_it_again(self):
        serve(self.bench, ON)
        app = application(self.bench, restartPolicy=RETRY | {"onFailureRetryInterval": 600})
        pod = self.fail_driver(app)
        app.await_state("FAILING")
        self.bench.run("cancel", "pi")
        app.await_state("FAILED")
        app.edit(arguments=["again"])
        app.await_driver(after=pod)

    def test_nor_one_that_no_daemon_has_seen_yet(self):
        daemon, app = serve(self.bench, ON), application(self.bench, restartPolicy={"type": "Always"})
        app.await_driver()
        stop(daemon.process)
        self.bench.ok("cancel", "pi")
        app.edit(timeToLiveSeconds=3600)
        with self.bench.journal("empty-journal"):
            serve(self.bench, ON)
        self.assertEqual((app.await_state("FAILED")["executionAttempts"], len(released_drivers(self.bench))), (1, 1))

    def test_one_that_has_never_run_is_found_and_cancelled(self):
        serve(self.bench, ON)
        app, named = application(self.bench, suspend=True), ("pi", "-n", self.bench.namespace)
        app.await_state("SUSPENDED")
        self.assertIn("is SUSPENDED", self.bench.ok("status", *named))
        self.assertEqual([self.bench.run(command, *named)[0] for command in ("wait", "logs")], [2, 2])
        self.assertIn("cancelled", self.bench.ok("cancel", *named))
        app.await_state("FAILED")


class WithoutACollector(ApplicationTest):
    collector = False

    def test_a_restart_does_not_wait_for_the_last_runs_objects_to_be_collected(self):
        serve(self.bench, ON)
        app = application(self.bench, restartPolicy=RETRY)
        app.await_driver(after=self.fail_driver(app))
        self.assertEqual(app.await_state("SUBMITTED")["executionAttempts"], 2)


class Crashing(ApplicationTest):
    def kill_daemon_at(self, when, applied):
        self.bench.kill_at(
            when, applied, "serve", "--listen", f"127.0.0.1:{free_port()}", "-n", self.bench.namespace, ON
        )

    def test_a_kill_at_any_write_starts_one_driver_and_uses_one_attempt(self):
        for number, journal in itertools.product(range(1, 6), ("same-journal", "empty-journal")):
            with self.subTest(number=number, journal=journal), Bench(self.plane) as self.bench:
                app = apache_application(self.bench, restartConfig={"restartPolicy": "OnFailure"})
                writes = itertools.count(1)
                self.kill_daemon_at(lambda request, w=writes, n=number: request.writes and next(w) == n, True)
                with self.bench.journal(journal):
                    serve(self.bench, ON)
                pod = app.await_driver()
                self.bench.set_status(pod, "Succeeded", {DRIVER: 0})
                self.assertEqual(app.await_state("ResourceReleased")["currentAttemptSummary"]["attemptInfo"]["id"], 0)
                self.assertEqual(released_drivers(self.bench), {pod["metadata"]["uid"]})

    def test_a_recovery_leaves_a_named_pod_to_the_controller(self):
        for route, is_release in ("true", is_gate_lift), ("false", is_conf_create):
            with self.subTest(gate=route), Bench(self.plane) as self.bench:
                app = application(self.bench, sparkConf={"spark.kubernetes.submission.useDriverSchedulingGate": route})
                self.kill_daemon_at(is_release, False)
                named = self.bench.pod()
                with self.bench.no_writes("a recovery"):
                    code, output = self.bench.run("recover", "-n", self.bench.namespace, "--resume-window", "0")
                self.assertEqual((code, "serve --applications" in output), (3, True), output)
                with self.bench.journal("empty-journal"):
                    serve(self.bench, ON)
                self.assertEqual(app.await_driver()["metadata"]["uid"], named["metadata"]["uid"])
                self.bench.recover()
                self.assertEqual(self.rows(), [(1, "released")])

    def test_a_webhook_that_spoils_the_lift_costs_no_attempt(self):
        def spoil(request, forward):
            return refusal(422, "Invalid", "pod updates may not change fields") if is_gate_lift(request) else forward()

        serve(self.bench, ON)
        with self.bench.faults(spoil):
            app = application(self.bench)
            self.bench.set_status(app.await_driver(), "Succeeded", {DRIVER: 0})
        self.assertEqual(app.await_state("COMPLETED")["executionAttempts"], 1)

    def test_an_outcome_in_the_journal_outlives_its_pod(self):
        daemon, app = serve(self.bench, ON), application(self.bench, restartPolicy=RETRY)
        pod = app.await_driver()
        app.until(lambda _: not app.message(), "the release is confirmed")
        stop(daemon.process)
        self.bench.set_status(pod, "Succeeded", {DRIVER: 0})
        self.bench.recover("--delete-ended-after", "0")
        self.assertEqual(self.plane.pods(self.bench.namespace), [])
        serve(self.bench, ON)
        self.assertEqual(app.await_state("COMPLETED")["executionAttempts"], 1)

    def test_a_page_that_cannot_be_listed_does_not_stop_those_before_it(self):
        def fail_the_second_page(request, forward):
            if "/sparkapplications?limit=" not in request.path:
                return forward()
            if "continue=" in request.path:
                time.sleep(1)  # so that the pods' list ends first
                return refusal(500, "InternalError", "a stored object cannot be read")
            status, page = forward()
            page["metadata"]["continue"] = "more"
            return status, page

        app = application(self.bench)
        with self.bench.faults(fail_the_second_page):
            daemon = Daemon(self.bench, free_port(), "-n", self.bench.namespace, ON)
            app.await_driver()
            self.assertFalse(daemon.ready())

    def test_a_status_that_someone_has_mangled_stops_nothing_else(self):
        mangled = application(self.bench, "mangled")
        words = {"applicationState": {"state": "RUNNING"}, "driverInfo": {"podName": "../x"}, "submissionID": "x"}
        self.plane.call("PATCH", f"{mangled.path}/status", {"status": words | {"executionAttempts": -5}}, MERGE)
        serve(self.bench, ON)
        application(self.bench).await_driver()
        mangled.await_state("FAILED")
