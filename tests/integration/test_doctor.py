"""`relight doctor` against real API servers: what it says must be what then happens."""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

from tests.support import tools
from tests.support.bench import BenchTest, is_conf_create, is_gate_lift
from tests.support.plane import free_port, wait_for
from tests.support.proxy import refusal

RBAC = "/apis/rbac.authorization.k8s.io/v1"
SUBMITTER = {"kind": "User", "name": "submitter"}
ESSENTIAL = {(verb, "pods") for verb in ("create", "get", "list", "watch", "delete")} | {
    (verb, resource) for verb in ("create", "get") for resource in ("configmaps", "services")
}
ADVISED = {(verb, "leases") for verb in ("get", "list", "create", "update", "delete")} | {
    ("get", "pods/log"),
    ("list", "events"),
}


def permissions(role):
    return {(verb, resource) for rule in role["rules"] for resource in rule["resources"] for verb in rule["verbs"]}


def found(report, check, *levels):
    return [one for one in report["findings"] if one["check"] == check and (not levels or one["level"] in levels)]


def missing(report, check, level):
    return {(one["verb"], one["resource"]) for finding in found(report, check, level) for one in finding["missing"]}


def failed(report):
    return {one["check"] for one in report["findings"] if one["level"] == "failure"}


class DoctorTest(BenchTest):
    user = "submitter"

    def run_doctor(self, *options, **env):
        with self.bench.no_writes("doctor"):
            return subprocess.run(
                [self.bench.binary, "doctor", *options],
                env=self.bench.env | env,
                capture_output=True,
                text=True,
                timeout=120,
            )

    def doctor(self, *options, **env):
        scope = () if {"-A", "-n"} & set(options) else ("-n", self.bench.namespace)
        result = self.run_doctor(*scope, "-o", "json", *options, **env)
        report = json.loads(result.stdout)
        self.assertEqual((result.returncode, report["ok"]), (1, False) if failed(report) else (0, True), report)
        return report

    def as_admin(self):
        return "--kubeconfig", str(self.plane.kubeconfig("admin", self.bench.url))

    def expect(self, report, check, level, pattern):
        self.assertRegex("\n".join(one["message"] for one in found(report, check, level)), pattern, report)

    def await_access(self, allowed, denied=(), user="submitter"):
        """The authorizer learns of a change a moment later."""

        def may(verb, resource):
            attributes = {"namespace": self.bench.namespace, "verb": verb, "resource": resource}
            review = {"spec": {"user": user, "resourceAttributes": attributes}}
            reply = self.plane.must("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
            return reply["status"]["allowed"]

        self.assertTrue(wait_for(lambda: all(may(*one) for one in allowed) and not any(may(*o) for o in denied), 30))

    def bind(self, name, subject):
        binding = {"metadata": {"name": name}, "subjects": [subject], "roleRef": {"kind": "Role", "name": name}}
        self.plane.call("POST", f"{RBAC}/namespaces/{self.bench.namespace}/rolebindings", binding)

    def grant(self, allowed, denied=()):
        """Makes these the submitter's only permissions."""
        rules = [{"apiGroups": [""], "resources": [resource], "verbs": [verb]} for verb, resource in allowed]
        path = f"{RBAC}/namespaces/{self.bench.namespace}/roles/granted"
        self.plane.must("PUT", path, {"metadata": {"name": "granted"}, "rules": rules})
        self.bind("granted", SUBMITTER)
        self.await_access(allowed, denied)

    def apply_printed_roles(self):
        """Pipes the output into kubectl, and gives the submitter's Role and the driver's as the server has them."""
        kubectl = tools.kubectl()
        subprocess.run(
            [kubectl, "apply", "--validate=false", "-f", "-"],
            input=self.run_doctor("-n", self.bench.namespace).stdout,
            env={"HOME": str(self.bench.dir), "KUBECONFIG": str(self.plane.kubeconfig())},
            stdout=subprocess.DEVNULL,
            text=True,
            check=True,
        )
        roles = f"{RBAC}/namespaces/{self.bench.namespace}/roles"
        return [self.plane.must("GET", f"{roles}/{name}") for name in ("relight-submitter", "relight-driver")]

    def submit_recover_and_cancel(self, release):
        bench = self.bench
        bench.interrupt(release, False, "spark.relight.id=resumed")
        bench.recover()
        bench.expect_complete()
        bench.ok("cancel", "resumed")
        bench.expect_state("cancelled")

        bench.interrupt(release, False)
        bench.recover()
        bench.expect_state("rolled_back")
        self.assertEqual(self.plane.pods(bench.namespace), [])

        waiter = bench.start("submit", *bench.arguments("spark.relight.id=whole", wait=True))
        self.assertTrue(wait_for(lambda: bench.history()[0]["state"] == "released", 60), bench.output(waiter))
        bench.set_status(bench.expect_complete(), "Succeeded", {"spark-kubernetes-driver": 0})
        self.assertEqual(bench.finish(waiter)[0], 0)

    def fake_spark(self, version):
        home = Path(tempfile.mkdtemp(dir=self.bench.dir))
        for name in ("bin/spark-class", f"jars/spark-core_2.12-{version}.jar"):
            (home / name).parent.mkdir()
            (home / name).touch()
        return {"SPARK_HOME": str(home), **self.fake_java("17.0.2")}

    def fake_java(self, version):
        java = Path(tempfile.mkdtemp(dir=self.bench.dir)) / "bin/java"
        java.parent.mkdir()
        java.write_text(f"#!/bin/sh\necho 'openjdk version \"{version}\"' >&2\n")
        java.chmod(0o755)
        return {"JAVA_HOME": str(java.parents[1])}


class Permissions(DoctorTest):
    def test_the_printed_role_is_enough(self):
        before = self.doctor()
        self.assertEqual(missing(before, "submitter", "failure"), ESSENTIAL)
        roles = self.apply_printed_roles()
        self.assertEqual([role["rules"] for role in roles], [role["rules"] for role in before["roles"]])
        self.assertEqual(permissions(roles[0]), ESSENTIAL | ADVISED | {("patch", "pods")})
        self.bind("relight-submitter", SUBMITTER)
        self.await_access(permissions(roles[0]) - ADVISED)

        after = self.doctor()
        self.assertEqual(failed(after), set())
        self.assertEqual(found(after, "submitter", "warning"), [])
        self.assertIn(("create", "secrets"), missing(after, "submitter", "note"))
        self.expect(after, "route", "ok", "^patch")
        self.expect(after, "namespace", "unknown", "may not ask")
        self.expect(after, "driver", "unknown", "may not ask what the ServiceAccount .*/default may do")
        self.assertIn("as far as could be checked", self.run_doctor("-n", self.bench.namespace).stderr)
        self.submit_recover_and_cancel(is_gate_lift)

    def test_each_essential_verb_is_missed(self):
        for permission in sorted(ESSENTIAL):
            with self.subTest(permission):
                self.grant(ESSENTIAL - {permission}, [permission])
                self.assertEqual(missing(self.doctor(), "submitter", "failure"), {permission})

    def test_the_route_is_the_one_that_is_taken(self):
        for route, verbs, lifts in (
            ("patch", ["patch"], ["PATCH"]),
            ("update", ["update"], ["PUT"]),
            ("latch", [], []),
        ):
            with self.subTest(route):
                either = {("patch", "pods"), ("update", "pods")}
                extra = {(verb, "pods") for verb in verbs}
                self.grant(ESSENTIAL | extra, either - extra)
                report = self.doctor()
                self.assertTrue(report["ok"])
                self.assertRegex(found(report, "route")[0]["message"], f"^{route}: ")
                self.assertEqual(
                    missing(report, "submitter", "warning"), ADVISED | (set() if lifts else {("patch", "pods")})
                )
                before = len(self.bench.proxy.requests)
                self.bench.submit()
                self.assertEqual([one.method for one in self.bench.proxy.requests[before:] if is_gate_lift(one)], lifts)

    def test_spark_4_2_needs_network_policies(self):
        self.grant(ESSENTIAL)
        report = self.doctor(**self.fake_spark("4.2.0"))
        policies = {("create", "networkpolicies"), ("get", "networkpolicies")}
        self.assertEqual(missing(report, "submitter", "failure"), policies)
        self.bench.env |= self.fake_spark("4.2.0")
        self.assertEqual(self.bench.run("submit", *self.bench.arguments())[0], 1)
        self.apply_printed_roles()
        self.bind("relight-submitter", SUBMITTER)
        self.assertTrue(wait_for(lambda: self.doctor()["ok"], 30))
        self.bench.submit()

    def test_a_refusal_points_to_doctor(self):
        self.grant(ESSENTIAL - {("create", "services")})
        code, output = self.bench.run("submit", *self.bench.arguments())
        self.assertEqual(code, 1)
        self.assertIn(
            f'Grant "create" on services; `relight doctor -n {self.bench.namespace}` prints the Role.', output
        )
        self.assertIn("`relight doctor -A` prints", self.bench.run("status", "unheard-of", "-A")[1])

    def test_the_drivers_service_account(self):
        options = (*self.as_admin(), "--service-account", "spark")
        self.expect(self.doctor(*options), "driver", "failure", "ServiceAccount .*/spark does not exist")
        self.plane.must("POST", f"{self.bench.api}/serviceaccounts", {"metadata": {"name": "spark"}})
        self.assertIn(("create", "pods"), missing(self.doctor(*options), "driver", "failure"))

        role = self.apply_printed_roles()[1]
        self.bind("relight-driver", {"kind": "ServiceAccount", "name": "spark", "namespace": self.bench.namespace})
        self.await_access(permissions(role), user=f"system:serviceaccount:{self.bench.namespace}:spark")
        report = self.doctor(*options)
        self.assertTrue(report["ok"])
        self.assertEqual(found(report, "driver", "warning", "unknown"), [])

        def only_cluster_reviews(request, forward):
            return refusal(403, "Forbidden", "no") if "/localsubject" in request.path else forward()

        with self.bench.faults(only_cluster_reviews):
            self.assertEqual(found(self.doctor(*options), "driver"), found(report, "driver"))

    def test_a_real_driver_is_refused_nothing_under_its_role(self):
        """It runs here, in client mode, and does to the cluster what it would do from its pod."""
        role = self.apply_printed_roles()[1]
        self.bind("relight-driver", SUBMITTER)
        self.await_access(permissions(role))
        pod = {"metadata": {"name": "driver"}, "spec": {"containers": [{"name": "driver", "image": "spark:4"}]}}
        self.plane.must("POST", f"{self.bench.api}/pods", pod)
        settings = {
            "kubernetes.namespace": self.bench.namespace,
            "kubernetes.container.image": "spark:4",
            "kubernetes.driver.pod.name": "driver",
            "executor.instances": 1,
            "scheduler.maxRegisteredResourcesWaitingTime": "0s",
            "ui.enabled": "false",
            "driver.host": "127.0.0.1",
        }
        job = self.bench.file("job.py", "import pyspark\nwith pyspark.SparkContext():\n    input()\n")
        home = tools.spark_home()
        with open(self.bench.dir / "driver.log", "w+") as log:
            driver = subprocess.Popen(
                [sys.executable, job],
                env=self.bench.env
                | {
                    "KUBECONFIG": str(self.plane.kubeconfig("submitter")),
                    "SPARK_HOME": str(home),
                    "SPARK_LOCAL_IP": "127.0.0.1",
                    "PYTHONPATH": os.pathsep.join(map(str, (home / "python/lib").glob("*.zip"))),
                    "PYSPARK_SUBMIT_ARGS": f"--master k8s://{self.plane.url} "
                    + "".join(f"--conf spark.{key}={value} " for key, value in settings.items())
                    + "pyspark-shell",
                },
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
            )
            self.bench.children.append(driver)
            wait_for(lambda: len(self.plane.pods(self.bench.namespace)) == 2 or driver.poll() is not None, 240, 0.5)
            pods = len(self.plane.pods(self.bench.namespace))
            driver.communicate(b"\n", 240)
            log.seek(0)
            output = log.read()
        self.assertEqual((driver.returncode, pods), (0, 2), output)
        self.assertNotRegex(output, "(?i)forbidden")
        self.assertEqual([item["metadata"]["name"] for item in self.plane.objects(self.bench.namespace)], ["driver"])

    def test_namespaces(self):
        report = self.doctor(*self.as_admin(), "-n", self.bench.namespace, "-n", "absent")
        levels = {one["namespace"]: one["level"] for one in found(report, "namespace")}
        self.assertEqual(levels, {self.bench.namespace: "ok", "absent": "failure"})
        self.assertEqual(len(report["roles"]), 4)
        self.plane.must("DELETE", self.bench.api)
        self.expect(self.doctor(*self.as_admin()), "namespace", "failure", "being deleted")

    def test_every_namespace_needs_a_cluster_role(self):
        self.grant(ESSENTIAL)
        report = self.doctor("-A")
        self.assertEqual(missing(report, "submitter", "failure"), ESSENTIAL)
        self.assertEqual([role["kind"] for role in report["roles"]], ["ClusterRole"])
        self.assertTrue(self.doctor("-A", *self.as_admin())["ok"])

    def test_a_daemon_that_reviews_its_callers_needs_a_cluster_role(self):
        self.grant(ESSENTIAL)
        self.assertEqual(found(self.doctor(), "reviews"), [])
        report = self.doctor("--kubernetes-auth")
        needed = {("create", "tokenreviews"), ("create", "subjectaccessreviews")}
        self.assertEqual(missing(report, "reviews", "failure"), needed)

        (role,) = (role for role in report["roles"] if role["kind"] == "ClusterRole")
        about = {"kind": "ClusterRole", "name": role["metadata"]["name"]}
        binding = {"metadata": role["metadata"], "subjects": [SUBMITTER], "roleRef": about}
        for plural, body in (("clusterroles", role), ("clusterrolebindings", binding)):
            self.plane.must("POST", f"{RBAC}/{plural}", body)
            self.addCleanup(self.plane.must, "DELETE", f"{RBAC}/{plural}/{about['name']}")
        self.assertTrue(wait_for(lambda: "reviews" not in failed(self.doctor("--kubernetes-auth")), 30))

    def test_bad_names_are_refused_and_help_has_an_example(self):
        for options in (("-n", "a/b"), ("--service-account", "../secrets/a"), ("--service-account", "")):
            with self.subTest(options):
                self.assertEqual(self.run_doctor(*options).returncode, 2)
        self.assertEqual(self.bench.proxy.requests, [])
        self.assertIn("Example:\n  relight doctor -n", self.run_doctor("--help").stdout)


class Connection(DoctorTest):
    def test_the_other_checks_go_on_without_a_server(self):
        stale = self.plane.kubeconfig().read_text().replace(self.plane.tokens["admin"], "expired-token")
        for kubeconfig, cause in (
            (self.plane.kubeconfig(url=f"https://127.0.0.1:{free_port()}"), "(?i)connect"),
            (self.bench.file("stale", stale), "401"),
            (self.bench.dir / "absent", "absent"),
        ):
            with self.subTest(cause):
                report = self.doctor("--kubeconfig", str(kubeconfig))
                self.assertEqual(failed(report), {"connection"})
                self.expect(report, "connection", "failure", cause)
                self.expect(report, "journal", "ok", "can be created")
                self.assertEqual(len(report["roles"]), 2)
                self.assertNotIn("expired-token", json.dumps(report))

    def test_an_anonymous_user_fails(self):
        config = self.plane.kubeconfig().read_text().replace(f"\n    token: {self.plane.tokens['admin']}", " {}")
        report = self.doctor("--kubeconfig", str(self.bench.file("anonymous", config)))
        self.expect(report, "submitter", "failure", "system:anonymous")

    def test_a_lost_review_is_sent_again(self):
        self.grant(ESSENTIAL)
        seen = set()

        def fail_once(request, forward):
            if request.method == "GET" or request.body in seen:
                return forward()
            seen.add(request.body)
            return refusal(503, "ServiceUnavailable", "not now")

        with self.bench.faults(fail_once):
            self.expect(self.doctor(), "submitter", "ok", "create/get")

    def test_refused_reviews_mean_the_latch(self):
        def refuse(request, forward):
            return refusal(403, "Forbidden", "no reviews") if request.method == "POST" else forward()

        with self.bench.faults(refuse):
            report = self.doctor()
        self.expect(report, "submitter", "unknown", "no reviews")
        self.expect(report, "route", "note", "^latch: access reviews")


class Spark(DoctorTest):
    def test_none_is_fine(self):
        self.expect(self.doctor(), "spark", "ok", "native renderer needs none")
        self.expect(self.doctor(SPARK_HOME=str(self.bench.dir)), "spark", "warning", "no Spark in")

    def test_a_real_one(self):
        report = self.doctor(SPARK_HOME=str(tools.spark_home("4.1")))
        self.expect(report, "spark", "ok", "Spark 4.1.2 in")
        self.expect(report, "java", "ok", r"is Java \d\d")
        self.expect(report, "version", "ok", "Kubernetes 1.34.3; Spark 4.1.2 documents 1.32")

    def test_java_is_essential_only_where_real_spark_is(self):
        nowhere = {"JAVA_HOME": str(self.bench.dir)}
        self.expect(self.doctor(**self.fake_spark("3.4.4") | nowhere), "java", "failure", "could not be started")
        self.expect(self.doctor(**self.fake_spark("3.5.5") | nowhere), "java", "warning", "could not be started")
        eight = self.fake_java("1.8.0_412")
        self.expect(self.doctor(**self.fake_spark("3.5.5") | eight), "java", "ok", "is Java 8")
        self.expect(self.doctor(**self.fake_spark("4.0.1") | eight), "java", "warning", "is Java 8")

    def test_old_websockets(self):
        for spark, server, level in (
            ("2.4.4", "v1.29.8-eks-a737599", "failure"),
            ("2.3.4", "v1.14.6+k3s1", "failure"),
            ("2.4.4", "v1.14.5", "unknown"),
            ("2.4.5", "v1.29.8", "unknown"),
        ):

            def tell(request, forward, server=server):
                return (200, {"gitVersion": server}) if request.path == "/version" else forward()

            with self.subTest(spark=spark, server=server), self.bench.faults(tell):
                self.assertEqual(found(self.doctor(**self.fake_spark(spark)), "version")[0]["level"], level)


class OldServer(DoctorTest):
    version = "1.17.5"

    def test_its_role_has_no_patch_and_is_enough(self):
        role = self.apply_printed_roles()[0]
        self.assertEqual(permissions(role), ESSENTIAL | ADVISED)
        self.bind("relight-submitter", SUBMITTER)
        self.await_access(ESSENTIAL)
        report = self.doctor(**self.fake_spark("3.5.5"))
        self.assertTrue(report["ok"])
        self.expect(report, "version", "warning", "Kubernetes 1.17.5; Spark 3.5.5 documents 1.24")
        self.expect(self.doctor(*self.as_admin()), "route", "ok", "^latch: servers before 1.27")
        self.expect(self.doctor(**self.fake_spark("2.4.4")), "version", "failure", "WebSocket .* 403")
        self.submit_recover_and_cancel(is_conf_create)


class Journal(DoctorTest):
    def setUp(self):
        super().setUp()
        self.grant(ESSENTIAL)
        self.folder = self.bench.dir / "50% of #1?"
        self.folder.mkdir()
        self.journal = self.folder / "journal.db"
        self.bench.env["RELIGHT_JOURNAL"] = str(self.journal)

    def examine(self, path, level, pattern):
        def contents():
            return {file: file.is_file() and file.read_bytes() for file in self.folder.rglob("*")}

        before = contents()
        report = self.doctor("--journal", str(path))
        self.expect(report, "journal", level, pattern)
        self.assertEqual(report["ok"], level != "failure")
        self.assertEqual(contents(), before)

    def test_a_good_one_is_left_as_it_is(self):
        self.examine(self.folder / "not/yet/journal.db", "ok", r"can be created, with \d+ MiB free")
        self.bench.submit()
        self.examine(self.journal, "ok", "is usable")
        for suffix in ("-wal", "-shm"):
            Path(f"{self.journal}{suffix}").unlink(missing_ok=True)
        self.examine(self.journal, "ok", "is usable")

    def test_what_is_no_journal(self):
        self.journal.write_text("These are my notes.\n" * 20)
        self.examine(self.journal, "failure", "not a database")
        self.examine(self.journal / "journal.db", "failure", "not a folder")
        self.examine(self.folder, "failure", "not a regular file")
        os.mkfifo(self.folder / "pipe")
        self.examine(self.folder / "pipe", "failure", "not a regular file")
        with closing(sqlite3.connect(self.folder / "other.db")) as other:
            other.execute("CREATE TABLE t (x)")
        self.examine(self.folder / "other.db", "failure", "not a Relight journal")

    def test_a_newer_format_that_is_still_in_the_log(self):
        self.bench.submit()
        script = "import os, sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('PRAGMA user_version = 999')"
        subprocess.run([sys.executable, "-c", f"{script}; os._exit(0)", self.journal], check=True)
        self.examine(self.journal, "failure", "newer release")

    def test_one_in_memory(self):
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            self.expect(self.doctor("--journal", f"{folder}/journal.db"), "journal", "warning", "in memory")

    @unittest.skipIf(os.geteuid() == 0, "root may write anywhere")
    def test_a_folder_that_is_not_writable(self):
        self.folder.chmod(0o555)
        self.examine(self.journal, "failure", "cannot write to")
