"""The commands as a person meets them."""

import json
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.support.bench import DRIVER, GATE, Bench, BenchTest, gates, is_gate_lift
from tests.support.plane import wait_for

ID = "spark.relight.id=nightly"


class Commands(BenchTest):
    def expect_bad_input(self, words, cause):
        with self.bench.no_writes("bad input"):
            code, output = self.bench.run(*words)
        self.assertEqual(code, 2, output)
        self.assertIn(cause, output)
        self.assertEqual(list(self.bench.dir.glob("journal.db*")), [])

    def test_every_command_has_help_with_an_example(self):
        for command in "submit", "recover", "status", "wait", "logs", "diff", "cancel", "history":
            self.assertRegex(self.bench.ok(command, "--help"), rf"Example:\n +relight {command}")

    def test_bad_input_names_its_cause_and_writes_nothing(self):
        bench = self.bench
        template = bench.file("driver.yaml", "spec: [")
        for words, cause in (
            (["submit", *bench.arguments("spark.relight.rerun=maybe")], "spark.relight.rerun"),
            (["submit", *bench.arguments(f"spark.kubernetes.driver.podTemplateFile={template}")], "driver.yaml"),
            (["recover", "--resume-window", "soon"], "soon"),
            (["recover", "--selector", "a in ("], "--selector"),
            (["recover", "-n", "../nodes"], "not a namespace"),
            (["recover", "--repair", "everything"], "everything"),
            (["cancel", "nightly"], 'no submission "nightly"'),
            (["history"], "journal.db"),
            (["launch"], "launch"),
        ):
            with self.subTest(words=words[-1]):
                self.expect_bad_input(words, cause)

    def test_a_dry_run_prints_the_plan_redacted_and_touches_nothing(self):
        bench = self.bench
        words = bench.arguments(*bench.rich(), "spark.kubernetes.driverEnv.DB_PASSWORD=hunter2")
        text = subprocess.run(
            [bench.binary, "submit", "--dry-run", *words], env=bench.env, capture_output=True, check=True
        ).stdout
        items = json.loads(text)["items"]
        self.assertEqual(len(items), 6)
        self.assertEqual(gates(items[0]), [GATE])
        self.assertNotRegex(text, b"hunter2|example-token")
        self.assertEqual(bench.proxy.requests, [])
        bench.recover("--dry-run")
        self.assertEqual(list(bench.dir.glob("journal.db*")), [])

    def test_a_nearly_full_disk_takes_no_new_submission(self):
        bench = self.bench
        (small := bench.dir / "small").mkdir()
        sandbox = "bwrap", "--dev-bind", "/", "/", "--size", str(16 << 20), "--tmpfs", small
        words = "submit", "--journal", small / "journal.db", *bench.arguments()
        with bench.no_writes("a submission with no room"):
            result = subprocess.run([*sandbox, bench.binary, *words], env=bench.env, capture_output=True, text=True)
        self.assertEqual(result.returncode, 1)
        self.assertIn("nearly full", result.stderr)

    def test_the_ordinary_path_is_two_reviews_and_four_writes(self):
        self.bench.submit()
        asked = [(request.method, request.writes) for request in self.bench.proxy.requests]
        self.assertEqual(asked, [*[("POST", False)] * 2, *[("POST", True)] * 3, ("PATCH", True)])

    def test_an_id_stays_text(self):
        bench = self.bench
        identity = "o'brien\"; DROP TABLE starts; --\x1b[31m é/%s?{}"
        bench.submit(f"spark.relight.id={identity}")
        self.assertEqual(bench.history()[0]["id"], identity)
        with bench.journal("empty-journal"):
            self.assertEqual(json.loads(bench.ok("status", identity, "-A", "-o", "json"))["state"], "released")
        for words in ["history"], ["status", identity], ["cancel", identity]:
            self.assertIn("\\x1b[31m é", bench.ok(*words))

    def test_an_id_in_two_namespaces_needs_one_chosen(self):
        bench = self.bench
        other = self.plane.namespace()
        bench.submit(ID)
        bench.submit(ID, f"spark.kubernetes.namespace={other}")
        code, output = bench.run("status", "nightly")
        self.assertEqual(code, 2)
        self.assertIn("choose one with -n", output)
        self.assertEqual(json.loads(bench.ok("status", "nightly", "-n", other, "-o", "json"))["namespace"], other)
        self.assertEqual([row["namespace"] for row in bench.history("--limit", "1")], [other])
        self.assertEqual(len(bench.history("-n", bench.namespace)), 1)

    def test_status_needs_no_cluster(self):
        bench = self.bench
        bench.submit(ID)
        bench.ok("cancel", "nightly")
        del bench.env["KUBECONFIG"]
        self.assertIn("cancelled by", bench.ok("status", "nightly"))

    def test_wait_from_an_empty_journal_leaves_the_release_to_the_owner(self):
        bench = self.bench
        bench.interrupt(is_gate_lift, False, ID)
        with bench.journal("empty-journal"):
            child = bench.start("wait", "nightly", "-n", bench.namespace)
        self.assertTrue(wait_for(lambda: sum("labelSelector" in r.path for r in bench.proxy.requests) > 3, 30))
        self.assertEqual(gates(bench.pod()), [GATE])
        bench.recover()
        bench.set_status(bench.pod(), "Failed", {DRIVER: 4})
        code, output = bench.finish(child)
        self.assertEqual(code, 1)
        self.assertIn("exit code: 4", output)


class Kubelet(BaseHTTPRequestHandler):
    """The one route of a kubelet that the API server needs for logs. Its first followed stream is cut mid-line."""

    LINES = ["00.100000000Z one", "01.100000000Z two", "01.200000000Z two", "01.200000000Z three", "02.000000000Z four"]

    def log_message(self, *_):
        pass

    def do_GET(self):
        query = parse_qs(urlsplit(self.path).query)
        since = query.get("sinceTime", [""])[0].removesuffix("Z")
        text = "".join(f"{line}\n" for short in self.LINES if (line := f"2026-01-31T02:00:{short}") >= since)
        self.server.on_request(bool(since))
        self.send_response(200)
        self.end_headers()
        self.wfile.write((text[: text.index("three") + 2] if "follow" in query and not since else text).encode())


class Logs(BenchTest):
    def setUp(self):
        self.bench = self.enterContext(Bench(self.plane, direct=True))
        self.kubelet = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), Kubelet))
        self.kubelet.on_request = lambda _: None
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.plane.cert, self.plane.key)
        self.kubelet.socket = tls.wrap_socket(self.kubelet.socket, server_side=True)
        threading.Thread(target=self.kubelet.serve_forever, daemon=True).start()
        self.addCleanup(self.kubelet.shutdown)
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self.kubelet.server_address[1]}},
        }
        self.plane.must("POST", "/api/v1/nodes", {"metadata": {"name": self.bench.namespace}, "status": status})
        self.bench.submit(ID, self.bench.template(nodeName=self.bench.namespace))

    def test_the_log_is_printed_once_the_driver_has_started(self):
        bench = self.bench
        code, output = bench.run("logs", "nightly")
        self.assertEqual(code, 1)
        self.assertIn("has not started", output)
        bench.set_status(bench.pod(), "Running", {DRIVER: None})
        self.assertEqual(bench.ok("logs", "nightly"), "one\ntwo\ntwo\nthree\nfour\n")

    def test_following_waits_for_the_start_and_survives_a_cut(self):
        bench = self.bench
        pod = bench.pod()
        self.kubelet.on_request = lambda resumed: resumed and bench.set_status(pod, "Succeeded", {DRIVER: 0})
        child = bench.start("logs", "-f", "nightly")
        self.assertTrue(wait_for(lambda: "waiting for the driver" in bench.output(child), 30))
        bench.set_status(pod, "Running", {DRIVER: None})
        code, output = bench.finish(child)
        self.assertEqual((code, output.splitlines()[1:]), (0, ["one", "two", "two", "three", "four"]))
