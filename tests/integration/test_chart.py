"""The Helm chart on a real API server, and the daemon run from its StatefulSet with nothing but its ServiceAccount."""

import base64
import http.client
import json
import re
import socket
import ssl

import yaml

from tests.support import tools
from tests.support.bench import DRIVER, GATE, BenchTest, gates, is_conf_create
from tests.support.container import Container, admit_as_restricted
from tests.support.packages import output_of
from tests.support.plane import free_port, make_certificate, wait_for
from tests.support.resources import apache_application, application
from tests.support.spark_clusters import SparkCluster, install_crd, workers
from tests.support.stock import driver_pod, leave_driver

CHART = tools.ROOT / "deploy/helm/relight"
READING = {"get", "list", "watch"}


class ChartTest(BenchTest):
    direct = True

    def setUp(self):
        super().setUp()
        self.home = self.plane.namespace()

    def helm(self, *words, **values):
        listen = {"host": "127.0.0.1", "port": free_port(), "probePort": free_port()}
        given = {"image": {"repository": "example.com/relight"}, "namespaces": [self.bench.namespace], "listen": listen}
        return self.helm_only(*words, CHART, "-f", self.bench.file("values.json", given | values))

    def helm_only(self, *words):
        return output_of("env", "-i", *map("=".join, self.bench.env.items()), tools.helm(), *words, "-n", self.home)

    def get(self, path):
        return self.plane.must("GET", path.replace("HOME", f"namespaces/{self.home}"))

    def token(self):
        return base64.b64decode(self.get("/api/v1/HOME/secrets/relight-token")["data"]["token"]).decode()

    def authority(self):
        return base64.b64decode(self.get("/api/v1/HOME/secrets/relight-certificate")["data"]["ca.crt"]).decode()

    def pod(self):
        return self.get("/apis/apps/v1/HOME/statefulsets/relight")["spec"]["template"]["spec"]

    def may(self, verb, resource, namespace, group=""):
        """The authorizer learns of a new role a moment after it is stored."""
        asked = {"verb": verb, "resource": resource, "namespace": namespace, "group": group}
        review = {"spec": {"user": f"system:serviceaccount:{self.home}:relight", "resourceAttributes": asked}}
        return self.plane.must("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"][
            "allowed"
        ]

    def start(self):
        self.assertTrue(wait_for(lambda: self.may("watch", "pods", self.bench.namespace), 30))
        daemon = Container(self.bench, self.home, self.pod())
        self.assertTrue(wait_for(lambda: daemon.passes("readinessProbe"), 60), daemon.output())
        return daemon

    def deploy(self, **values):
        self.helm("install", "relight", **values)
        daemon = self.start()
        daemon.headers = {"Authorization": f"Bearer {self.token()}"}
        if "tls" not in values:
            daemon.tls = ssl.create_default_context(cadata=self.authority())
            daemon.tls.verify_flags |= ssl.VERIFY_X509_STRICT
        return daemon

    def granted(self):
        role = self.get(
            f"/apis/rbac.authorization.k8s.io/v1/namespaces/{self.bench.namespace}/roles/relight-{self.home}"
        )
        return {(verb, name) for rule in role["rules"] for verb in rule["verbs"] for name in rule["resources"]}

    def writes_granted(self):
        return {(verb, name) for verb, name in self.granted() if verb not in READING}

    def await_row(self, daemon, name, **fields):
        def row():
            rows = daemon.call("GET", "/api/v1/submissions")[1]["items"]
            return next((row for row in rows if row["app_name"] == name), {})

        wait_for(lambda: all(text in row().get(key, "") for key, text in fields.items()), 60)
        for key, text in fields.items():
            self.assertIn(text, row().get(key, ""), daemon.output())

    def define(self, group, version, kind):
        """A stand-in for another project's CRD, which takes any object."""
        plural = kind.lower() + "s"
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
        spec = {"group": group, "scope": "Namespaced", "names": {"plural": plural, "kind": kind}, "versions": versions}
        approval = {"api-approved.kubernetes.io": "unapproved, for a test"}
        definition = {"metadata": {"name": f"{plural}.{group}", "annotations": approval}, "spec": spec}
        self.plane.must("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)

        def is_listed():
            groups = [listed["name"] for listed in self.get("/apis")["groups"]]
            return group in groups and kind in str(self.plane.call("GET", f"/apis/{group}/{version}")[1])

        self.assertTrue(wait_for(is_listed, 60))
        return f"/apis/{group}/{version}/namespaces/{self.bench.namespace}/{plural}"


class Modes(ChartTest):
    def test_by_default_it_submits_and_cancels_for_callers_with_the_token(self):
        daemon, bench = self.deploy(), self.bench
        self.assertTrue(daemon.passes("startupProbe") and daemon.passes("livenessProbe"))
        self.assertEqual(daemon.call("GET", "/api/v1/submissions", headers={"Authorization": "Bearer x"})[0], 401)
        claim = [setting for setting in bench.rich() if "persistentVolumeClaim" in setting]
        self.assertEqual(daemon.submit("a", *claim, "spark.relight.sparkVersion=4.2")[0], 201, daemon.output())
        pod = bench.expect_complete()
        self.assertEqual(daemon.call("DELETE", "/api/v1/submissions/a")[1]["state"], "cancelled")
        self.assertEqual(self.plane.pods(bench.namespace), [])
        self.assertIn(pod["metadata"]["name"], daemon.exec("relight", "status", "a")[1])

        self.assertTrue(self.may("patch", "persistentvolumeclaims", bench.namespace))
        for verb in "get", "list", "create", "update", "delete":
            self.assertTrue(self.may(verb, "leases", bench.namespace, "coordination.k8s.io"), verb)
        self.assertFalse(self.may("list", "pods", self.home))
        self.assertNotIn("secrets", {name for _, name in self.granted()})

    def test_doctor_finds_no_fault_with_its_role_or_with_the_drivers(self):
        def levels(output, check):
            return {found["level"] for found in json.loads(output)["findings"] if found["check"] == check}

        daemon = self.deploy()
        asked = "doctor", "-n", self.bench.namespace, "--service-account", "relight-driver", "-o", "json"
        own = daemon.exec("relight", *asked)[1]
        self.assertEqual((levels(own, "submitter"), levels(own, "route")), ({"ok", "note"}, {"ok"}))
        self.bench.binary = tools.BINARY
        self.assertEqual(levels(self.bench.ok(*asked), "driver"), {"ok"})

    def test_with_no_mode_it_can_only_read_and_still_records_and_judges(self):
        leave_driver(self.bench, driver_pod("stuck"))
        leave_driver(self.bench, driver_pod("gated", (GATE,)), "service", "conf")
        daemon = self.deploy(submit=False, extraArgs=["--grace=0"])
        self.assertEqual(self.writes_granted(), set())
        self.assertIn(("get", "pods/log"), self.granted())
        self.bench.set_status(leave_driver(self.bench, driver_pod("done"), "conf"), "Succeeded", {DRIVER: 0})
        self.await_row(daemon, "stuck", reason="--repair=orphans would delete")
        self.await_row(daemon, "gated", reason="--repair=gates would lift")
        self.await_row(daemon, "done", state="succeeded")

    def test_it_lifts_gates_with_no_right_to_delete(self):
        leave_driver(self.bench, driver_pod("gated", (GATE,)), "service", "conf")
        self.deploy(submit=False, repair=["gates"], extraArgs=["--grace=0"])
        self.assertEqual(self.writes_granted(), {("patch", "pods"), ("create", "events")})
        self.assertTrue(wait_for(lambda: self.get(f"{self.bench.api}/events")["items"], 60))
        self.assertEqual(gates(self.bench.pod()), [])

    def test_it_deletes_orphans(self):
        groups = self.define("scheduling.volcano.sh", "v1beta1", "PodGroup")
        group = {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "PodGroup"}
        self.plane.must("POST", groups, group | {"metadata": {"name": f"spark-{'a' * 32}-podgroup"}})
        leave_driver(self.bench, driver_pod("stuck"))
        past = {"relight.dev/resume-deadline": "2020-01-01T00:00:00Z"}
        self.bench.url = self.bench.proxy.url
        self.bench.interrupt(is_conf_create, False, "spark.kubernetes.submission.useDriverSchedulingGate=false")
        for pod in self.plane.pods(self.bench.namespace):
            path = f"{self.bench.api}/pods/{pod['metadata']['name']}"
            self.plane.must("PATCH", path, {"metadata": {"annotations": past}}, "application/merge-patch+json")

        daemon = self.deploy(submit=False, repair=["orphans"], rbac={"volcano": True}, extraArgs=["--grace=0"])
        self.await_row(daemon, "stuck", state="rolled_back", reason="deleted as an orphan")
        self.await_row(daemon, "pi", state="rolled_back", reason="deleted as an orphan")
        self.assertTrue(wait_for(lambda: not self.get(groups)["items"], 60), daemon.output())
        self.assertFalse({("create", "pods"), ("patch", "pods")} & self.granted())

    def test_it_deletes_ended_drivers_in_every_namespace(self):
        selected = {"labels": {"test": self.home}}
        self.bench.set_status(leave_driver(self.bench, driver_pod("done", (), selected), "conf"), "Failed", {DRIVER: 1})
        everywhere = {"namespaces": [], "allNamespaces": True, "extraArgs": [f"--selector=test={self.home}"]}
        daemon = self.deploy(submit=False, deleteEndedAfter="1s", **everywhere)
        self.assertTrue(wait_for(lambda: self.get(f"{self.bench.api}/events")["items"], 60), daemon.output())
        self.assertEqual(self.plane.pods(self.bench.namespace), [])
        self.assertFalse(self.may("create", "pods", self.bench.namespace))

    def test_it_reconciles_a_spark_cluster(self):
        install_crd(self.plane)
        daemon = self.deploy(submit=False, sparkClusters=True)
        cluster = SparkCluster(self.bench).create(**workers(1, 1, 3))
        cluster.await_state("Submitted")
        cluster.until(lambda: len(cluster.parts()) == 7, "every part exists")
        cluster.change(**workers(0, 0, 0))
        cluster.until(lambda: len(cluster.parts()) == 5, "the autoscaler and the budget are gone")
        self.assertNotIn("forbidden", daemon.output())
        self.assertNotIn(("create", "pods"), self.granted())

    def test_it_installs_the_missing_definitions_and_runs_applications_under_a_lease(self):
        def definition(name):
            return self.get(f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}")

        self.define("sparkoperator.k8s.io", "v1beta2", "ScheduledSparkApplication")
        operators_own = definition("scheduledsparkapplications.sparkoperator.k8s.io")["spec"]
        values = {"submit": False, "applications": True, "replicas": 2}
        self.assertNotIn("CustomResourceDefinition", self.helm("template", "relight", **values))
        daemon = self.deploy(**values, extraArgs=["--ingress-url-format={{$appName}}.example.com"])
        self.assertIn(f"--lease={self.home}/relight", daemon.spec["args"])
        self.assertEqual(definition("scheduledsparkapplications.sparkoperator.k8s.io")["spec"], operators_own)
        kubeflows = application(self.bench, driverPodDisruptionBudget=True, timeToLiveSeconds=0)
        apaches = apache_application(self.bench, "sum")
        for app in kubeflows, apaches:
            self.bench.set_status(app.await_driver(), "Succeeded", {DRIVER: 0})
        apaches.await_state("ResourceReleased")
        self.assertTrue(wait_for(lambda: not kubeflows.exists(), 60), daemon.output())
        asked = "-n", self.bench.namespace, "--service-account", "relight-driver", "--applications", "-o", "json"
        own = json.loads(daemon.exec("relight", "doctor", *asked)[1])
        lacking = [
            one["missing"]
            for one in own["findings"]
            if one["check"] == "submitter" and one["level"] in ("failure", "warning")
        ]
        self.assertEqual(
            {its["resource"] for missing in lacking for its in missing}, {"leases"}
        )  # runs leave no receipts

        self.helm("upgrade", "relight", **values)
        self.helm_only("uninstall", "relight")
        self.assertTrue(apaches.exists())


class Options(ChartTest):
    def test_it_serves_only_tls_under_each_of_the_services_names(self):
        daemon, full = self.deploy(), f"relight.{self.home}"
        for name in "relight", full, f"{full}.svc", f"{full}.svc.cluster.local", "localhost":
            daemon.tls.wrap_socket(socket.create_connection(("127.0.0.1", daemon.port)), server_hostname=name).close()
        daemon.tls = None
        with self.assertRaises((OSError, http.client.HTTPException)):
            daemon.call("GET", "/healthz")

    def test_without_tls_and_for_an_older_spark(self):
        daemon = self.deploy(tls={"disabled": True}, sparkVersion="3.5.3")
        self.assertIn("--allow-token-without-tls", daemon.spec["args"])
        self.assertEqual(daemon.submit("a")[0], 201, daemon.output())
        self.assertEqual(self.bench.expect_complete()["metadata"]["labels"]["spark-version"], "3.5.3")

    def test_deleting_the_certificate_has_an_upgrade_make_another(self):
        self.helm("install", "relight")
        authority = self.authority()
        self.plane.must("DELETE", f"/api/v1/namespaces/{self.home}/secrets/relight-certificate")
        self.helm("upgrade", "relight")
        self.assertNotEqual(self.authority(), authority)

    def test_an_upgrade_keeps_the_token_and_the_certificate(self):
        self.helm("install", "relight")
        token, authority = self.token(), self.authority()
        self.helm("upgrade", "relight", repair=["gates"], nodeSelector={"pool": "system"})
        self.assertEqual((self.token(), len(token), self.authority()), (token, 40, authority))
        self.assertEqual(self.pod()["nodeSelector"], {"pool": "system"})
        claim = {"name": "journal", "persistentVolumeClaim": {"claimName": "journal-relight-0"}}
        admit_as_restricted(self.bench, self.pod() | {"volumes": [*self.pod()["volumes"], claim]})

    def test_client_certificates_in_place_of_the_token_and_a_driver_with_a_secret(self):
        client = self.bench.dir / "client.crt", self.bench.dir / "client.key"
        make_certificate(*client, "/CN=operator")
        files = {"tls.crt": self.plane.cert, "tls.key": self.plane.key, "ca.crt": client[0]}
        secret = {"metadata": {"name": "mine"}, "stringData": {key: file.read_text() for key, file in files.items()}}
        self.plane.must("POST", f"/api/v1/namespaces/{self.home}/secrets", secret)
        tls = {"secretName": "mine", "clientCertificates": True}
        self.helm("install", "relight", auth={"token": False, "kubernetes": False}, tls=tls, rbac={"secrets": True})
        daemon = self.start()
        daemon.tls = ssl.create_default_context(cafile=self.plane.cert)
        with self.assertRaises(OSError):
            daemon.submit("a")
        daemon.tls.load_cert_chain(*client)
        self.assertEqual(daemon.submit("a", "spark.kubernetes.authenticate.driver.oauthToken=x")[0], 201)
        self.bench.expect_complete()

    def test_the_monitor_and_the_alerts_point_at_the_release(self):
        for kind in "ServiceMonitor", "PrometheusRule":
            self.define("monitoring.coreos.com", "v1", kind)
        self.helm("install", "relight", serviceMonitor={"enabled": True}, alerts={"enabled": True})
        service = self.get("/api/v1/HOME/services/relight")
        monitor = self.get("/apis/monitoring.coreos.com/v1/HOME/servicemonitors/relight")["spec"]
        self.assertLessEqual(monitor["selector"]["matchLabels"].items(), service["metadata"]["labels"].items())
        self.assertIn(monitor["endpoints"][0]["port"], [port["name"] for port in service["spec"]["ports"]])
        (group,) = self.get("/apis/monitoring.coreos.com/v1/HOME/prometheusrules/relight")["spec"]["groups"]
        self.assertEqual(len(group["rules"]), (CHART / "alerts.yaml").read_text().count("- alert:"))
        for rule in group["rules"]:
            self.assertIn(f'job="relight", namespace="{self.home}"', rule["expr"])

    def test_the_manuals_command_installs_it(self):
        manual = (tools.ROOT / "docs/deploying.md").read_text()
        (command,) = re.findall(r"^helm install.*\n.*", manual, re.MULTILINE)
        self.plane.namespace("etl")
        self.bench.env["PATH"] += f":{tools.helm().parent}"
        said = output_of("env", "-i", *map("=".join, self.bench.env.items()), "sh", "-c", command, cwd=tools.ROOT)
        self.assertIn("serviceAccountName=relight-driver", said)
        self.get("/api/v1/namespaces/etl/serviceaccounts/relight-driver")

    def test_it_is_this_version_and_passes_helms_lint(self):
        self.helm("lint", "--strict")
        version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
        self.assertEqual(self.bench.ok("--version"), f"relight {version}\n")

    def test_mistaken_values_are_refused(self):
        for values, cause in (
            ({"image": {"repository": ""}}, "set image.repository"),
            ({"auth": {"token": False, "kubernetes": False}}, "only with auth.kubernetes or tls.clientCertificates"),
            ({"tls": {"clientCertificates": True}}, "needs tls.secretName"),
            ({"tls": {"disabled": True, "secretName": "mine"}}, "not both"),
            ({"allNamespaces": True}, "not both"),
            ({"replicas": 2}, "need applications or sparkClusters"),
            ({"repair": ["gate"]}, "repair"),
            ({"namespace": "etl"}, "namespace"),
        ):
            with self.subTest(values), self.assertRaisesRegex(AssertionError, rf"(?s)Error: .*{cause}"):
                self.helm("template", "relight", **values)
