"""`relight logs` and its route: whose log they read, the kept tail, time zones, and an API server that restarts."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from urllib.parse import parse_qs, urlsplit

from tests.integration.test_api import ApiTest
from tests.support.bench import DRIVER, BenchTest, app_id
from tests.support.daemon import serve
from tests.support.ends import EXECUTOR, create_executor, exited, is_log_read, kubelet_with, running
from tests.support.https import QuietHandler, https_server
from tests.support.plane import wait_for
from tests.support.proxy import refusal

FORBIDDEN = refusal(403, "Forbidden", "the roles are not read yet")
PASSWORD = "spark.app.db.password=hunter2hunter2"
LOG = (
    "starting\nTraceback (most recent call last):\n"
    '  File "/opt/daily.py", line 9, in <module>\nValueError: no partition for hunter2hunter2\n'
)
KEPT = LOG.removeprefix("starting\n").replace("hunter2hunter2", "*********(redacted)")


def log_reads(bench):
    return [request.path.partition("/pods/")[2] for request in bench.proxy.requests if is_log_read(request)]


class Following(BenchTest):
    def setUp(self):
        super().setUp()
        self.bench.submit("spark.relight.id=nightly")
        self.pod = self.bench.pod()

    def serve_log(self, lines, troubles=()):
        """The first stream ends before the last line, and the driver ends with the second."""
        streams, troubles = [], list(troubles)

        def answer(request):
            if "/log?" not in request.path:
                return None
            if streams and troubles:
                return troubles.pop()
            [since] = parse_qs(urlsplit(request.path).query).get("sinceTime", ["2000-01-01T00:00:00Z"])
            shown = lines if streams else lines[:-1]
            streams.append(since)
            if len(streams) == 2:
                self.bench.set_status(self.pod, "Succeeded", {DRIVER: 0})
            start = datetime.fromisoformat(since)
            return 200, "".join(f"{at} {text}\n" for at, text in shown if datetime.fromisoformat(at) >= start)

        self.bench.proxy.answer_watch = answer
        return streams

    def test_each_line_comes_once_and_without_its_time_in_any_zone(self):
        self.bench.set_status(self.pod, "Running", {DRIVER: None})
        streams = self.serve_log(
            [
                ("2026-11-01T01:59:59.000000001-04:00", "before the clocks go back"),
                ("2026-11-01T01:00:00-05:00", "a"),
                ("2026-11-01T01:00:00.5-05:00", "b"),
                ("2026-11-01T14:00:00.500000000+08:00", "b"),
                ("2026-11-01T06:00:00.51Z", "2026-11-01T06:00:00Z the job's own time"),
            ]
        )
        output = self.bench.ok("logs", "-f", "nightly")
        self.assertEqual(output, "before the clocks go back\na\nb\nb\n2026-11-01T06:00:00Z the job's own time\n")
        self.assertEqual(streams[1], "2026-11-01T06:00:00Z")

    def test_a_tail_is_asked_for_only_until_there_is_a_line_to_resume_from(self):
        self.bench.set_status(self.pod, "Running", {DRIVER: None})
        self.serve_log([("2026-01-31T02:00:00Z", "one"), ("2026-01-31T02:00:01Z", "two")])
        self.assertEqual(self.bench.ok("logs", "-f", "--tail", "1", "nightly"), "one\ntwo\n")
        self.assertEqual(["tailLines=1" in path for path in log_reads(self.bench)], [True, False])

    def test_a_restarting_server_ends_neither_the_wait_nor_the_log(self):
        bench = self.bench
        restart = [FORBIDDEN, refusal(401, "Unauthorized", "Unauthorized"), refusal(503, "ServiceUnavailable", "away")]
        child = bench.start("logs", "-f", "nightly")
        self.assertTrue(wait_for(lambda: bench.proxy.streams, 30), bench.output(child))
        watches = list(restart)
        bench.proxy.answer_watch = lambda _: watches.pop() if watches else None
        bench.proxy.cut_streams()
        self.assertTrue(wait_for(lambda: not watches and bench.proxy.streams, 60), bench.output(child))

        reads = list(restart)
        bench.proxy.fault = lambda _, forward: reads.pop() if reads else forward()
        self.serve_log([("2026-01-31T02:00:00Z", "one"), ("2026-01-31T02:00:01Z", "two")], restart)
        bench.set_status(self.pod, "Running", {DRIVER: None})
        code, output = bench.finish(child)
        self.assertEqual((code, reads, output.splitlines()[-2:]), (0, [], ["one", "two"]), output)

    def test_a_kubelet_that_restarts_or_is_slow_to_report_the_exit_does_not_end_the_log(self):
        self.bench.set_status(self.pod, "Running", {DRIVER: None})
        down, unaware = refusal(500, "InternalError", "connection refused"), refusal(404, "NotFound", "no such pod")
        self.serve_log(
            [("2026-01-31T02:00:00Z", "one"), ("2026-01-31T02:00:01Z", "two")], [(200, ""), unaware, *[down] * 3]
        )
        self.assertEqual(self.bench.ok("logs", "-f", "nightly"), "one\ntwo\n")

    def test_a_refusal_that_lasts_ends_the_wait(self):
        self.bench.proxy.answer_watch = lambda _: FORBIDDEN
        code, output = self.bench.finish(self.bench.start("logs", "-f", "nightly"), 120)
        self.assertEqual(code, 1, output)
        self.assertIn("the roles are not read yet", output.splitlines()[-1])


class Choosing(BenchTest):
    def fail_driver(self):
        self.bench.submit("spark.relight.id=a", PASSWORD)
        self.bench.set_status(self.bench.pod(), "Failed", {DRIVER: 1})
        with self.bench.faults(kubelet_with(LOG)):
            self.bench.recover()

    def test_the_pods_log_comes_first_and_then_the_kept_tail(self):
        bench = self.bench
        self.fail_driver()
        with bench.faults(kubelet_with(LOG)):
            self.assertEqual(bench.ok("logs", "a"), LOG)
            self.assertEqual(bench.ok("logs", "a", "--tail", "1"), LOG.splitlines(True)[-1])
        with bench.faults(kubelet_with("unable to retrieve container logs for containerd://5f1c")):
            self.assertEqual(bench.ok("logs", "a"), KEPT)
        with bench.faults(lambda request, forward: (500, "no route to host") if is_log_read(request) else forward()):
            self.assertRegex(bench.ok("logs", "a"), r"(?s)journal has kept: .*HTTP 500.*ValueError")

        bench.delete(bench.pod())
        last = KEPT.splitlines(True)[-1]
        for words, text in ([], KEPT), (["-f"], KEPT), (["--tail=1"], last), (["--tail=0"], ""), (["--tail=99"], KEPT):
            self.assertEqual(bench.ok("logs", "a", *words), text, words)
        self.assertEqual(bench.run("logs", "a", "--executor", "1")[0], 1)
        del bench.env["KUBECONFIG"]
        self.assertTrue(bench.ok("logs", "a").endswith(KEPT))

    def test_a_kubelet_that_never_answers_is_given_up_on(self):
        bench, over = self.bench, threading.Event()
        self.fail_driver()
        self.addCleanup(over.set)
        with bench.faults(lambda request, forward: over.wait(90) and (502, "") if is_log_read(request) else forward()):
            self.assertRegex(bench.ok("logs", "a"), r"(?s)journal has kept: .*nothing came for 10 s.*ValueError")
            over.set()

    def test_an_earlier_attempts_tail_does_not_stand_for_a_later_one(self):
        bench = self.bench
        self.fail_driver()
        first = bench.pod()["metadata"]["name"]
        bench.submit("spark.relight.id=a", "spark.relight.rerun=failed")
        self.plane.must("DELETE", f"{bench.api}/pods")
        code, output = bench.run("logs", "a")
        self.assertEqual(code, 1, output)
        self.assertIn("there is no log", output)
        self.assertEqual(bench.ok("logs", f"{bench.namespace}:{first}"), KEPT)

    def test_the_init_container_that_failed(self):
        bench = self.bench
        bench.submit("spark.relight.id=a", bench.template(initContainers=[{"name": "fetch", "image": "i"}]))
        bench.set_status(bench.pod(), "Failed", initContainerStatuses=[exited("fetch", 2)])
        with bench.faults(kubelet_with("no such bucket\n")):
            self.assertEqual(bench.ok("logs", "a"), "no such bucket\n")
        self.assertIn("container=fetch&", log_reads(bench)[0])

    def test_an_executor(self):
        bench = self.bench
        bench.submit("spark.relight.id=a")
        driver = bench.pod()
        _, second = (create_executor(bench, driver, number) for number in (1, 2))
        for number, status, words in (
            ("2", 1, "has not started"),
            ("3", 1, "deleteOnTermination"),
            ("0", 2, "--executor"),
        ):
            code, output = bench.run("logs", "a", "--executor", number)
            self.assertEqual(code, status, output)
            self.assertIn(words, output)

        child = bench.start("logs", "-f", "a", "--executor", "2")
        self.assertTrue(wait_for(lambda: "waiting for executor 2" in bench.output(child), 30))
        bench.proxy.answer_watch = lambda request: (200, "a task\n") if is_log_read(request) else None
        bench.set_status(second, "Failed", containerStatuses=[exited(EXECUTOR, 1)])
        code, output = bench.finish(child)
        self.assertEqual((code, output.splitlines()[1:]), (0, ["a task"]))
        self.assertRegex(log_reads(bench)[0], rf"-exec-2/log\?container={EXECUTOR}&")


class OverHttp(ApiTest):
    def setUp(self):
        super().setUp()
        self.submit("a", PASSWORD)
        self.pod = self.bench.pod()

    def read(self, query=""):
        return self.call("GET", f"/api/v1/logs?id=a{query}")

    def source(self):
        return self.daemon.exchange("GET", "/api/v1/logs?id=a")[0].getheader("Relight-Log-Source")

    def test_it_is_scrubbed_while_the_pod_lasts_and_kept_after_that(self):
        bench = self.bench
        self.assert_error(self.read(), 404, "NOT_FOUND", "has not started")
        with bench.faults(kubelet_with("\x1b[31m" + LOG)):
            bench.set_status(self.pod, "Failed", {DRIVER: 1})
            bench.await_state("failed")
            self.assertEqual((self.read(), self.source()), ((200, "starting\n" + KEPT), "pod"))
        bench.delete(self.pod)
        self.assertEqual((self.read(), self.source()), ((200, KEPT), "journal"))
        self.assertEqual(self.read("&tail=1")[1], KEPT.splitlines(True)[-1])

        self.submit("a", "spark.relight.rerun=failed")
        self.assert_error(self.read(), 404, "NOT_FOUND", "has not started")
        self.assertEqual(self.read(f"&app_id={app_id(self.pod)}"), (200, KEPT))

    def test_it_is_bounded_and_no_tail_cuts_a_key_from_its_heading(self):
        self.bench.set_status(self.pod, "Running", {DRIVER: None})
        key = "-----BEGIN PRIVATE KEY-----\n" + ("MIIEvQIBADANBgkq" * 4 + "\n") * 20 + "-----END PRIVATE KEY-----\n"
        with self.bench.faults(kubelet_with(("a line " * 40 + "\n") * 12_000 + key + "done\n")):
            self.assertRegex(self.read("&tail=5")[1], r"^\*+\(redacted\).*\ndone\n$")
            self.assertEqual(self.read()[1].count("a line \n"), 1000 - 23)
            self.assertAlmostEqual(len(self.read("&tail=10000")[1]), (1 << 20) - 1000, delta=1000)

    def test_a_quote_that_is_left_open_bares_no_later_credential(self):
        self.bench.set_status(self.pod, "Running", {DRIVER: None})
        with self.bench.faults(kubelet_with('a line that is cut at password="op\n\nsecret="sesame42"\ndone\n')):
            self.assertRegex(self.read()[1], r'^a line that is cut at password="\*(?!.*sesame).*\ndone\n$')

    def test_an_executors_log_is_scrubbed_of_its_drivers_secrets_or_withheld(self):
        bench, kubelet = self.bench, kubelet_with(LOG)
        self.assert_error(self.read("&executor=1"), 404, "NOT_FOUND", "executor 1 has no pod")
        bench.set_status(create_executor(bench, self.pod, 1), "Running", containerStatuses=[running(EXECUTOR)])
        with bench.faults(kubelet):
            self.assertEqual(self.read("&executor=1"), (200, "starting\n" + KEPT))
        self.assertIn("-exec-1/log", log_reads(bench)[0])
        with bench.faults(
            lambda request, forward: FORBIDDEN if "/configmaps/" in request.path else kubelet(request, forward)
        ):
            self.assert_error(self.read("&executor=1"), 500, "INTERNAL_SERVER_ERROR", "withheld")

    def test_a_kubelets_trouble_holds_up_nothing_and_is_not_the_api_servers(self):
        bench, over = self.bench, threading.Event()
        bench.set_status(self.pod, "Running", {DRIVER: None})

        def slow(request, forward):
            return over.wait(30) and (502, "no route to host") if is_log_read(request) else forward()

        with ThreadPoolExecutor(8) as pool, bench.faults(slow):
            answers = [pool.submit(self.read) for _ in range(8)]
            self.assertTrue(wait_for(lambda: len(log_reads(bench)) == 8, 30, 0.01))
            self.assert_error(self.read(), 503, "SUBMITTER_OVERLOADED", "8 requests for logs")
            self.assertEqual((self.submit("b")[0], self.call("GET", "/api/v1/status?id=a")[0]), (201, 200))
            over.set()
            for answer in answers:
                self.assertIn("cannot read the log of the driver", answer.result()[1]["message"])
        errors = {name: count for name, count in self.daemon.metrics().items() if "kubernetes_errors" in name}
        self.assertEqual(sum(errors.values()), 0, errors)

    def test_a_bad_request_names_its_fault(self):
        for query, words in ("&tail=0", "tail"), ("&tail=10001", "10000"), ("&executor=x", "executor"), ("&f=1", '"f"'):
            self.assert_error(self.read(query), 400, "BAD_REQUEST", words)
        self.assert_error(self.call("GET", "/api/v1/logs"), 400, "BAD_REQUEST", "?id=")
        self.assert_error(self.read("&app_id=other"), 404, "NOT_FOUND", "app_id")
        self.assert_error(self.read("&namespace=kube-system"), 403, "FORBIDDEN")


class ThroughTheApiServer(BenchTest):
    direct = True

    def test_a_log_of_any_length_comes_to_its_end_beside_idle_watches(self):
        """Over HTTP/2, libcurl 7.88 withholds the end of some, until something else comes on that connection."""
        bench, plane = self.bench, self.plane

        class Kubelet(QuietHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                self.send_response(200)
                self.send_header("Content-Length", str(len(log)))
                self.end_headers()
                self.wfile.write(log.encode())

        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self.enterContext(https_server(plane, Kubelet))}},
        }
        plane.must("POST", "/api/v1/nodes", {"metadata": {"name": bench.namespace}, "status": status})
        self.addCleanup(plane.must, "DELETE", f"/api/v1/nodes/{bench.namespace}")
        bench.submit("spark.relight.id=a", bench.template(nodeName=bench.namespace))
        bench.set_status(bench.pod(), "Running", {DRIVER: None})
        daemon = serve(bench)
        for lines in range(150, 510):
            log = ("a line " * 14 + "\n") * lines
            self.assertEqual(daemon.call("GET", "/api/v1/logs?id=a&tail=600"), (200, log), lines)
