"""The daemon under load and at its end: limits, probes, metrics and logs."""

import http.client
import json
import os
import resource
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress

from tests.support.bench import DRIVER, BenchTest, is_pod_create
from tests.support.daemon import SUBMIT, Daemon, serve
from tests.support.plane import free_port, wait_for
from tests.support.proxy import refusal


class Operations(BenchTest):
    collector = True

    @contextmanager
    def stalled_pod_creates(self):
        """Gives an event that is set once one has come."""
        reached, go_on = threading.Event(), threading.Event()

        def hold(request, forward):
            if is_pod_create(request):
                reached.set()
                go_on.wait(60)
            return forward()

        with self.bench.faults(hold):
            try:
                yield reached
            finally:
                go_on.set()

    def test_sigterm_finishes_what_is_in_flight_and_a_restart_binds_at_once(self):
        daemon = serve(self.bench)
        idle = self.enterContext(socket.create_connection(("127.0.0.1", daemon.port)))
        with ThreadPoolExecutor(1) as pool, self.stalled_pod_creates() as reached:
            answer = pool.submit(daemon.submit, None)
            self.assertTrue(reached.wait(30))
            daemon.process.terminate()
            self.assertTrue(wait_for(lambda: not daemon.ready(), 10))
            self.assertEqual(daemon.submit("late")[1]["error_code"], "SUBMITTER_OVERLOADED")
            self.assertEqual(daemon.call("GET", "/healthz")[0], 200)
        self.assertEqual((answer.result()[0], daemon.process.wait(15), idle.recv(1)), (201, 0, b""))
        self.bench.expect_complete()
        serve(self.bench, port=daemon.port)

    def test_its_threads_do_not_preempt_unless_another_policy_was_chosen(self):
        def start_under(policy):
            os.sched_setscheduler(0, policy, os.sched_param(0))  # of this thread, which its children inherit
            return Daemon(self.bench, free_port(), "-n", self.bench.namespace)

        for given, expected in ((os.SCHED_OTHER, os.SCHED_BATCH), (os.SCHED_IDLE, os.SCHED_IDLE)):
            with ThreadPoolExecutor(1) as pool:
                daemon = pool.submit(start_under, given).result()
                self.assertTrue(wait_for(daemon.ready, 60))
                threads = os.listdir(f"/proc/{daemon.process.pid}/task")
                self.assertGreater(len(threads), 1)
                self.assertEqual({os.sched_getscheduler(int(thread)) for thread in threads}, {expected})
                daemon.process.terminate()
                self.assertEqual(daemon.process.wait(60), 0)

    def test_a_drain_is_bounded_and_the_next_daemon_recovers(self):
        daemon = serve(self.bench, "--drain-timeout", "200ms")
        with ThreadPoolExecutor(1) as pool, self.stalled_pod_creates() as reached:
            answer = pool.submit(daemon.submit, "a")
            self.assertTrue(reached.wait(30))
            unsettled = daemon.metrics()
            daemon.process.terminate()
            self.assertEqual(daemon.process.wait(8), 0)
        self.assertIsInstance(answer.exception(), OSError)
        self.assertEqual(unsettled['relight_submissions{state="accepted"}'], 1)
        self.assertEqual(unsettled["relight_requests_in_flight"], 1)
        self.assertGreater(unsettled["relight_oldest_unsettled_age_seconds"], 0)
        daemon = serve(self.bench)
        self.assertTrue(wait_for(lambda: daemon.metrics()['relight_recoveries_total{state="released"}'] == 1, 30))
        self.bench.expect_complete()

    def test_a_failed_commit_ends_the_daemon(self):
        daemon = serve(self.bench)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (4096, 4096))
        with self.bench.no_writes("a daemon whose journal failed"):
            self.assertEqual(daemon.submit("a")[1]["error_code"], "SUBMITTER_OVERLOADED")
            self.assertEqual(daemon.process.wait(30), 3)
        self.assertIn("journal", daemon.output())

    def test_it_is_not_ready_until_its_watch_is_synced(self):
        with self.bench.faults(lambda *_: refusal(500, "InternalError", "etcd is away")):
            daemon = Daemon(self.bench, free_port(), "-n", self.bench.namespace)
            self.assertTrue(wait_for(lambda: "listening" in daemon.output(), 30))
            self.assertTrue(wait_for(lambda: daemon.metrics()["relight_watch_restarts_total"] > 0, 30))
            self.assertEqual((daemon.call("GET", "/healthz")[0], daemon.call("GET", "/readyz")[0]), (200, 503))
        daemon.await_ready()

    def test_work_past_the_limit_is_refused_at_once(self):
        daemon = serve(self.bench)
        with ThreadPoolExecutor(260) as pool, self.stalled_pod_creates():
            answers = as_completed([pool.submit(daemon.submit, "a") for _ in range(260)], 120)
            refused = [next(answers).result()[1]["error_code"] for _ in range(4)]
            self.assertEqual(refused, ["SUBMITTER_OVERLOADED"] * 4)
            self.assertEqual(daemon.metrics()["relight_requests_in_flight"], 256)
        self.assertEqual(sorted(answer.result()[0] for answer in answers), [200] * 255 + [201])

    def test_slow_clients_delay_no_one(self):
        daemon = serve(self.bench)
        for _ in range(900):
            slow = self.enterContext(socket.create_connection(("127.0.0.1", daemon.port)))
            slow.sendall(f"POST {SUBMIT} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{{".encode())

        def submitted():
            with suppress(OSError, http.client.HTTPException):
                return daemon.submit("a")[0] == 201

        self.assertTrue(wait_for(submitted, 20))  # far less than the idle time-out

    def test_metrics_and_json_logs_tell_what_happened(self):
        daemon = serve(self.bench, "--log-format", "json")
        identity = 'a"\nb'
        daemon.submit(identity)
        daemon.submit(identity)
        self.assertEqual(daemon.metrics()['relight_submissions{state="released"}'], 1)
        self.bench.set_status(self.bench.pod(), "Succeeded", {DRIVER: 0})
        self.assertTrue(wait_for(lambda: daemon.metrics()['relight_submissions_ended_total{state="succeeded"}'], 30))
        metrics = daemon.metrics()
        wanted = {
            'relight_submissions{state="released"}': 0,
            'relight_submissions_recorded_total{origin="api"}': 1,
            'relight_submissions_ended_total{state="succeeded"}': 1,
            'relight_recoveries_total{state="released"}': 0,
            f'relight_http_requests_total{{route="{SUBMIT}",status="201"}}': 1,
            f'relight_http_requests_total{{route="{SUBMIT}",status="200"}}': 1,
            "relight_submit_duration_seconds_count": 1,
            "relight_oldest_unsettled_age_seconds": 0,
        }
        self.assertEqual({name: metrics[name] for name in wanted}, wanted)
        self.assertGreater(metrics["relight_journal_commit_duration_seconds_count"], 3)

        daemon.process.terminate()
        self.assertEqual(daemon.process.wait(30), 0)
        lines = [json.loads(line) for line in daemon.output().splitlines()]
        self.assertIn(
            ("info", "submit answered 201", identity), [(x["level"], x["message"], x.get("id")) for x in lines]
        )
        self.assertRegex(lines[0]["time"], r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$")
