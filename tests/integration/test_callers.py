"""With --kubernetes-auth, Kubernetes says who a caller is and what it may do. With --server, commands are callers."""

import json
import ssl
import subprocess

from tests.support.bench import DRIVER, BenchTest
from tests.support.daemon import SUBMISSIONS, SUBMIT, Daemon
from tests.support.ends import kubelet_with, status_of
from tests.support.plane import free_port, make_certificate, wait_for
from tests.support.proxy import refusal

ALL = ["get", "list", "watch", "create", "patch", "delete"]
SUBMITTER = dict.fromkeys(("pods", "configmaps", "services"), ALL)
LOG = 'Traceback (most recent call last):\n  File "job.py", line 1, in <module>\nValueError: no rows\n'


class CallersTest(BenchTest):
    def start(self, *options, tls=None):
        """The user admin has submitted `ours` in the bench's namespace, and `payroll` in another."""
        self.other = self.plane.namespace()
        scope = () if "-A" in options else ("-n", self.bench.namespace, "-n", self.other)
        daemon = Daemon(self.bench, free_port(), "--kubernetes-auth", *scope, *options)
        daemon.tls, daemon.headers = tls, self.bearer("admin")
        daemon.await_ready()
        self.assertEqual(daemon.submit("payroll", f"spark.kubernetes.namespace={self.other}")[0], 201)
        self.assertEqual(daemon.submit("ours")[0], 201)
        daemon.headers = self.bearer("submitter")
        return daemon

    def bearer(self, user):
        return {"Authorization": f"Bearer {self.plane.tokens[user]}"}

    def fail_ours(self):
        self.bench.proxy.fault = kubelet_with(LOG)
        self.bench.set_status(self.bench.pod(), "Failed", {DRIVER: 1})
        self.assertTrue(wait_for(lambda: self.bench.history("--id", "ours")[0]["error"], 60))

    def certificate(self, subject):
        files = self.bench.dir / "user.crt", self.bench.dir / "user.key"
        make_certificate(*files, subject, "-CA", self.plane.cert, "-CAkey", self.plane.key)
        return files

    def tls_options(self):
        return "--tls-cert", self.plane.cert, "--tls-key", self.plane.key, "--client-ca", self.plane.cert


class Teams(CallersTest):
    def test_another_teams_id_is_as_unknown_as_one_that_does_not_exist(self):
        self.expect_teams_apart()

    def test_nor_does_a_daemon_for_all_namespaces_tell(self):
        self.expect_teams_apart("-A")

    def expect_teams_apart(self, *options):
        self.plane.grant(self.bench.namespace, SUBMITTER | {"pods/log": ["get"]})
        daemon = self.start(*options)
        (pod,) = self.plane.pods(self.other)
        for name, method, path in (
            ("payroll", "GET", "/api/v1/status?id={}"),
            ("payroll", "GET", "/api/v1/status?target={}"),
            (pod["metadata"]["name"], "GET", f"/api/v1/status?target={self.other}:{{}}"),
            (pod["metadata"]["labels"]["spark-app-selector"], "GET", "/api/v1/status?target={}"),
            ("payroll", "GET", "/api/v1/logs?id={}"),
            ("payroll", "GET", SUBMISSIONS + "/{}"),
            ("payroll", "DELETE", SUBMISSIONS + "/{}"),
            ("payroll", "DELETE", f"{SUBMISSIONS}/{{}}?namespace={self.other}"),
            ("payroll", "GET", f"/api/v1/status?id={{}}&namespace={self.bench.namespace},{self.other}"),
        ):
            theirs, absent = (daemon.call(method, path.format(word)) for word in (name, "absent"))
            self.assertIn(theirs[0], (403, 404), path)
            self.assertEqual((theirs[0], theirs[1]["message"]), (absent[0], absent[1]["message"]), path)
        shown = [
            row["namespace"] for row in daemon.call("GET", SUBMISSIONS)[1]["items"]
        ]  # earlier tests' may be among them
        self.assertEqual((self.bench.namespace in shown, self.other in shown), (True, False))
        groups = daemon.call("GET", "/api/v1/groups?by=namespace")[1]["items"]
        self.assertEqual({group["group"] for group in groups}, set(shown))
        self.assertEqual(daemon.call("GET", "/api/v1/summary")[1]["total"], len(shown))
        self.assertEqual(daemon.call("GET", "/metrics")[0], 403)
        self.assertEqual(len(self.plane.pods(self.other)), 1)

    def test_a_caller_with_no_rights_sees_nothing(self):
        daemon = self.start()
        self.assertEqual(daemon.call("GET", SUBMISSIONS)[1]["items"], [])
        self.assertEqual(daemon.call("DELETE", f"{SUBMISSIONS}/ours")[0], 404)
        for headers in {"Authorization": ""}, {"Authorization": "Bearer nobodys"}:
            self.assertEqual(daemon.call("GET", "/", headers=headers)[0], 401)

    def test_the_caller_is_on_the_record_and_is_lent_no_rights(self):
        self.plane.grant(self.bench.namespace, SUBMITTER)
        daemon = self.start()
        with self.bench.no_writes("a refused request"):
            status, reply = daemon.submit("mine", "spark.kubernetes.authenticate.driver.oauthToken=example-token")
        self.assertEqual((status, "create secrets" in reply["message"]), (403, True))
        self.assertEqual(daemon.submit("mine")[0], 201)
        self.assertEqual(daemon.call("DELETE", f"{SUBMISSIONS}/ours")[1]["reason"], "cancelled by submitter@127.0.0.1")
        shown = status_of(self.bench, "mine")
        self.assertEqual((shown["actor"], shown["kubernetes_user"]), ("submitter@127.0.0.1", "submitter"))
        token = self.plane.tokens["submitter"].encode()
        self.assertEqual([file.name for file in self.bench.dir.iterdir() if token in file.read_bytes()], [])

    def test_a_rerun_that_replaces_a_pod_needs_the_right_to_delete(self):
        self.plane.grant(self.bench.namespace, dict.fromkeys(SUBMITTER, ["create"]))
        daemon = self.start()
        self.assertEqual(daemon.submit("a", "spark.relight.rerun=failed")[0], 201)
        self.assertEqual(daemon.submit("b", "spark.relight.rerun=failed", "spark.kubernetes.driver.pod.name=b")[0], 403)

    def test_an_exception_and_a_log_need_the_right_to_logs(self):
        self.plane.grant(self.bench.namespace, {"pods": ["list", "delete"]})
        daemon = self.start()
        self.fail_ours()
        for method, path in (
            *(
                ("GET", path)
                for path in (SUBMISSIONS, f"{SUBMISSIONS}/ours", "/api/v1/status?id=ours", "/api/v1/status?target=ours")
            ),
            ("DELETE", f"{SUBMISSIONS}/ours"),
        ):
            status, reply = daemon.call(method, path)
            self.assertEqual((status, "no rows" in json.dumps(reply)), (200, False), path)
            self.assertIn("no rows", json.dumps(daemon.call(method, path, headers=self.bearer("admin"))[1]))
        self.assertEqual(daemon.call("GET", "/api/v1/logs?id=ours")[0], 403)

    def test_without_a_review_the_answer_is_503_and_the_daemons_own_token_still_works(self):
        self.plane.grant(self.bench.namespace, SUBMITTER)
        daemon = self.start("--token-file", self.bench.file("token", "the-administrators"))
        for review in "/tokenreviews", "/subjectaccessreviews":

            def fail(request, forward, review=review):
                return refusal(500, "InternalError", "away") if request.path.endswith(review) else forward()

            with self.bench.faults(fail), self.bench.no_writes("a caller who cannot be reviewed"):
                self.assertEqual((daemon.call("GET", SUBMISSIONS)[0], daemon.submit("mine")[0]), (503, 503))
                status, reply = daemon.call("GET", SUBMISSIONS, headers={"Authorization": "Bearer the-administrators"})
                self.assertEqual((status, len(reply["items"])), (200, 2))

    def test_answers_are_kept_only_briefly(self):
        self.plane.grant(self.bench.namespace, SUBMITTER)
        daemon = self.start()
        before = len(self.bench.proxy.requests)
        self.assertEqual({daemon.call("GET", f"{SUBMISSIONS}/ours")[0] for _ in range(30)}, {200})
        self.assertLess(len(self.bench.proxy.requests) - before, 30)
        self.plane.must(
            "DELETE", f"/apis/rbac.authorization.k8s.io/v1/namespaces/{self.bench.namespace}/rolebindings/submit"
        )
        self.assertTrue(wait_for(lambda: daemon.call("GET", f"{SUBMISSIONS}/ours")[0] == 404, 60, 0.5))

    def test_a_certificate_names_a_user_and_groups(self):
        self.plane.grant(self.bench.namespace, SUBMITTER)
        daemon = self.start(*self.tls_options(), tls=self.plane.tls)
        daemon.headers = {}
        self.assertEqual(daemon.call("GET", SUBMISSIONS)[0], 401)
        for subject, ids in (
            ("/CN=submitter", ["ours"]),
            ("/CN=ada", []),
            ("/O=system:masters/CN=ada", ["ours", "payroll"]),
        ):
            daemon.tls = ssl.create_default_context(cafile=self.plane.cert)
            daemon.tls.load_cert_chain(*self.certificate(subject))
            self.assertEqual([row["id"] for row in daemon.call("GET", SUBMISSIONS)[1]["items"]], ids)
        files = self.bench.dir / "forged.crt", self.bench.dir / "forged.key"
        make_certificate(*files, "/O=system:masters/CN=ada")
        daemon.tls.load_cert_chain(*files)
        with self.assertRaises(OSError):
            daemon.call("POST", SUBMIT, daemon.request("forged"))

    def test_a_command_records_its_user_and_a_pods_word_is_marked(self):
        self.bench.submit("spark.relight.id=a")
        shown = status_of(self.bench)
        self.assertEqual((shown["kubernetes_user"], shown["actor_status"]), ("admin", "recorded"))
        with self.bench.journal("empty-journal"):
            self.bench.submit("spark.relight.id=a")
            self.assertEqual(
                self.bench.ok(
                    "sql", "SELECT actor_status, kubernetes_user IS NULL AS unknown FROM submissions", "-o", "csv"
                ).split()[1],
                "unverified,1",
            )
            for words in ("status", "a"), ("history",):
                self.assertIn("(unverified)", self.bench.ok(*words))


class Laptop(CallersTest):
    def on_laptop(self, daemon, *words, scheme="http", kubeconfig=None):
        env = {"HOME": str(self.bench.dir / "laptop"), "RELIGHT_SERVER": f"{scheme}://127.0.0.1:{daemon.port}"}
        env["KUBECONFIG"] = str(kubeconfig or self.plane.kubeconfig("submitter", self.bench.url))
        done = subprocess.run([self.bench.binary, *words], env=env, capture_output=True, text=True, timeout=60)
        return done.returncode, done.stdout + done.stderr

    def test_commands_print_the_same(self):
        self.plane.grant(self.bench.namespace, SUBMITTER | {"pods/log": ["get"]})
        daemon = self.start()
        self.fail_ours()
        failed = self.bench.pod()
        for name in "good/../1", "running":
            daemon.submit(name, f"spark.kubernetes.driver.pod.name={name[0]}", "spark.driver.memory=2g")
        self.bench.set_status({"metadata": {"name": "g"}}, "Succeeded", {DRIVER: 0})
        self.bench.set_status({"metadata": {"name": "r"}}, "Running", {DRIVER: None})
        self.assertTrue(wait_for(lambda: len(self.bench.history("--state", "succeeded,running")) == 2, 60))
        for words in (
            *(("history", "-o", form) for form in ("text", "json", "csv")),
            ("history", "--state", "failed", "--state", "succeeded", "--limit", "1"),
            *(("history", "--summary", "--by", by) for by in ("app", "day", "cause")),
            ("status", "ours"),
            ("status", failed["metadata"]["name"], "-o", "json"),
            ("status", "good/../1"),
            ("diff", "ours"),
            ("logs", "ours"),
            ("logs", "ours", "--tail", "1"),
            ("wait", "ours"),
            ("wait", "good/../1"),
            ("cancel", "good/../1"),
            ("cancel", "--unfinished", "--dry-run"),
        ):
            words += "-n", self.bench.namespace
            self.assertEqual(self.on_laptop(daemon, *words), self.bench.run(*words), words)
        self.assertEqual(self.on_laptop(daemon, "status", "payroll")[0], 2)
        self.assertEqual(
            self.on_laptop(daemon, "cancel", "--app", "pi"), (0, f"{self.bench.namespace}/running: cancelled\n")
        )
        self.assertFalse((self.bench.dir / "laptop").exists())

    def test_wait_outlasts_the_daemons_restart(self):
        self.plane.grant(self.bench.namespace, SUBMITTER)
        daemon = self.start()
        with self.bench.as_submitter():
            waiter = self.bench.start("wait", "ours", "--server", f"http://127.0.0.1:{daemon.port}")
        self.assertTrue(wait_for(lambda: "Waiting" in self.bench.output(waiter), 60))
        daemon.process.kill()
        self.assertTrue(wait_for(lambda: "trying again" in self.bench.output(waiter), 60))
        Daemon(self.bench, daemon.port, "--kubernetes-auth", "-n", self.bench.namespace)
        self.bench.set_status(self.bench.pod(), "Succeeded", {DRIVER: 0})
        self.assertEqual(self.bench.finish(waiter)[0], 0)

    def test_credentials_go_only_over_verified_tls_or_loopback(self):
        code, output = self.bench.run("history", "--server", "http://relight.invalid:8080")
        self.assertEqual((code, "in clear" in output), (2, True), output)

        self.plane.grant(self.bench.namespace, SUBMITTER)
        daemon = self.start(*self.tls_options(), tls=self.plane.tls)
        text = self.plane.kubeconfig("submitter").read_text()
        careless = self.bench.file(
            "careless", text.replace(f"certificate-authority: {self.plane.cert}", "insecure-skip-tls-verify: true")
        )
        code, output = self.on_laptop(daemon, "history", scheme="https", kubeconfig=careless)
        self.assertEqual((code, "certificate" in output), (1, True), output)
        self.assertIn(
            "ours",
            self.on_laptop(daemon, "history", "--server-ca", self.plane.cert, scheme="https", kubeconfig=careless)[1],
        )

        certificate, key = self.certificate("/CN=submitter")
        lines = f"client-certificate: {certificate}\n    client-key: {key}"
        certified = self.bench.file("certified", text.replace(f"token: {self.plane.tokens['submitter']}", lines))
        self.assertIn("ours", self.on_laptop(daemon, "history", scheme="https", kubeconfig=certified)[1])
