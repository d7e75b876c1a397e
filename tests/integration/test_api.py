"""The HTTP API's routes. Every reply is held against the OpenAPI document that the daemon serves."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import jsonschema

from tests.support import tools
from tests.support.bench import DRIVER, BenchTest, is_pod_create
from tests.support.daemon import SUBMISSIONS, SUBMIT, USER, serve
from tests.support.ends import kubelet_with
from tests.support.plane import stop, wait_for
from tests.support.proxy import Proxy, refusal

DOCUMENT = json.loads((tools.ROOT / "adapters/api/openapi.json").read_text())


def closed(schema):
    """The same schema, refusing fields that it does not describe."""
    if not isinstance(schema, dict):
        return schema
    if "allOf" in schema:  # it adds fields to one other
        base = closed(DOCUMENT["components"]["schemas"][schema["allOf"][0]["$ref"].rpartition("/")[2]])
        required, properties = base["required"] + schema["required"], base["properties"] | closed(schema["properties"])
        return base | {"required": required, "properties": properties}
    return {key: closed(value) for key, value in schema.items()} | (
        {"additionalProperties": False} if "properties" in schema else {}
    )


def validate(value, schema):
    jsonschema.Draft202012Validator({**schema, "components": closed(DOCUMENT["components"])}).validate(value)


def check_reply(method, path, reply, content):
    route = f"{SUBMISSIONS}/{{id}}" if path.startswith(f"{SUBMISSIONS}/") else path.split("?")[0]
    operation = DOCUMENT["paths"].get(route, {}).get(method.lower())
    if not operation:
        return validate(content, {"$ref": "#/components/schemas/Error"})
    described = operation["responses"].get(str(reply.status)) or operation["responses"][f"{reply.status // 100}XX"]
    if "$ref" in described:
        described = DOCUMENT["components"]["responses"][described["$ref"].rpartition("/")[2]]
    return validate(content, described["content"][reply.getheader("Content-Type").split(";")[0]]["schema"])


class ApiTest(BenchTest):
    collector = True

    def setUp(self):
        super().setUp()
        self.other = self.plane.namespace()
        self.daemon = serve(self.bench, "-n", self.other)

    def call(self, method, path, body=None, headers=None):
        reply, content = self.daemon.exchange(method, path, body, headers)
        check_reply(method, path, reply, content)
        return reply.status, content

    def submit(self, identity, *settings, query="", **more):
        body = self.daemon.request(identity, *settings) | more
        validate(body, {"$ref": "#/components/schemas/SubmitRequest"})
        return self.call("POST", SUBMIT + query, body)

    def assert_error(self, answer, status, code, words=""):
        self.assertEqual(
            (answer[0], answer[1].get("status"), answer[1].get("error_code")), (status, status, code), answer
        )
        self.assertIn(words, answer[1]["message"])


class Submit(ApiTest):
    def test_a_driver_is_released_and_on_disk_before_the_answer(self):
        templates = {
            "driver_pod_template": {
                "metadata": {"labels": {"team": "data"}},
                "spec": {"containers": [{"name": DRIVER}]},
            },
            "executor_pod_template": {"spec": {"nodeSelector": {"pool": "spot"}}},
        }
        status, reply = self.submit("a", "spark.kubernetes.submission.waitAppCompletion=true", **templates)
        self.daemon.process.kill()
        pod = self.bench.expect_complete()["metadata"]
        self.assertEqual((status, reply["driver_pod_uid"], reply["duplicate_submission"]), (201, pod["uid"], False))
        self.assertEqual(pod["labels"]["team"], "data")
        self.assertIn("spot", str([item.get("data") for item in self.plane.objects(self.bench.namespace)]))
        (row,) = self.bench.history()
        self.assertEqual((row["state"], row["origin"], row["actor"]), ("released", "api", f"{USER}@127.0.0.1"))
        self.assertIn(
            f"{USER}@127.0.0.1", json.loads(self.bench.ok("status", "a", "-o", "json"))["timeline"][0]["actor"]
        )

    def test_repeats_at_once_start_one_driver(self):
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(self.submit, ["a"] * 8))
        self.assertEqual(sorted(status for status, _ in answers), [200] * 7 + [201], answers)
        self.assertEqual({reply["driver_pod_uid"] for _, reply in answers}, {self.bench.pod()["metadata"]["uid"]})

    def test_a_repeat_whose_pod_is_gone_starts_nothing(self):
        """The daemon tries the insert first when its watch shows no pod of that id."""
        self.submit("a")
        self.bench.set_status(self.bench.pod(), "Succeeded", {DRIVER: 0})
        self.assertTrue(wait_for(lambda: self.bench.history("--state", "succeeded"), 30))
        self.plane.must("DELETE", f"{self.bench.api}/pods/{self.bench.pod()['metadata']['name']}")
        stop(self.daemon.process)
        self.daemon = serve(self.bench)
        with self.bench.no_writes("a repeat"):
            status, reply = self.submit("a")
        self.assertEqual((status, reply["duplicate_submission"], len(self.bench.history())), (200, True, 1))

    def test_remote_dependencies_need_no_spark_unless_they_are_globs(self):
        self.assertEqual(self.daemon.submit("plain", "spark.jars=s3a://libs/geo.jar")[0], 201)
        self.assertEqual(self.daemon.submit("glob", "spark.jars=s3a://libs/*.jar")[0], 400)

    def test_a_template_is_blamed_only_for_its_own_faults(self):
        bad = {"metadata": {"labels": {"team": "b c"}}}
        self.assert_error(self.submit("a", driver_pod_template=bad), 422, "INVALID_POD_TEMPLATE", "team")
        self.assert_error(self.submit("b", "spark.ui.port=x", driver_pod_template={}), 400, "INVALID_SPARK_SUBMIT_ARGS")
        self.assertEqual(self.submit("c", driver_pod_template={"spec": {"containers": None}})[0], 201)

    def test_contention_for_a_quota_is_not_a_name_clash(self):
        conflict = refusal(409, "Conflict", 'Operation cannot be fulfilled on resourcequotas "q"')
        with self.bench.faults(lambda request, forward: conflict if request.method == "POST" else forward()):
            self.assert_error(self.submit("a", query="?dryRun=true"), 503, "SUBMITTER_OVERLOADED")

    def test_a_volumes_name_cannot_reshape_the_daemons_requests(self):
        template = {"spec": {"volumes": [{"name": "v", "secret": {"secretName": "?limit=500"}}]}}
        answer = self.submit("a", "spark.relight.waitForMounts=1ms", driver_pod_template=template)
        self.assertIn("wait for mounts is over", answer[1]["message"])

    def test_costly_settings_are_cut_short(self):
        self.assert_error(
            self.submit("a", "spark.local.dir=" + "a," * 10_000), 400, "INVALID_SPARK_SUBMIT_ARGS", "limit"
        )
        self.assertEqual(self.submit("b", "spark.redaction.regex=a" + "+" * 22)[0], 201)
        settings = json.loads(self.bench.ok("status", "b", "-o", "json"))["job"]["settings"]
        self.assertEqual(set(settings.values()), {"*********(redacted)"})

    def test_a_generated_id_can_be_repeated(self):
        status, reply = self.submit(None)
        self.assertEqual((status, reply["submission_id"][:2]), (201, "G-"))
        self.assertEqual(self.submit(reply["submission_id"])[0], 200)

    def test_a_repeat_of_an_ended_id_starts_nothing(self):
        self.submit("a")
        self.bench.set_status(self.bench.pod(), "Failed", {DRIVER: 3})
        with self.bench.no_writes("a repeat"):
            status, reply = self.submit("a")
        self.assertEqual((status, reply["duplicate_submission"]), (200, True))
        self.assertIn("failed", reply["message"])

    def test_refusals(self):
        name = "spark.kubernetes.driver.pod.name=etl-driver"
        self.submit("a", name)
        invalid = {"spec": {"dnsPolicy": "Nope"}}
        self.assert_error(self.submit("b", name), 409, "DRIVER_POD_ALREADY_EXISTS", "etl-driver")
        self.assert_error(self.submit("c", driver_pod_template=invalid), 422, "INVALID_POD_TEMPLATE", "dnsPolicy")
        self.assert_error(self.submit("a", "spark.kubernetes.container.image=other"), 400, "INVALID_SPARK_SUBMIT_ARGS")
        self.assert_error(
            self.submit("d", "spark.kubernetes.namespace=default"), 400, "INVALID_SPARK_SUBMIT_ARGS", "does not serve"
        )
        self.assert_error(self.submit("d", query="?dryrun=true"), 400, "BAD_REQUEST", "dryRun")
        self.assert_error(self.submit("d", query="?dryRun"), 400, "BAD_REQUEST", "true or false")
        self.assert_error(self.call("POST", SUBMIT, b"{"), 400, "BAD_REQUEST")
        self.assert_error(
            self.call("POST", SUBMIT, b"{}", {"Content-Type": "text/plain"}), 415, "UNSUPPORTED_MEDIA_TYPE"
        )
        self.assert_error(self.call("POST", SUBMIT, b" " * (20 << 20)), 413, "REQUEST_TOO_LARGE")
        self.assert_error(self.call("GET", SUBMIT), 405, "METHOD_NOT_ALLOWED")
        self.assert_error(self.call("GET", "/page/absent.js"), 404, "NOT_FOUND")
        self.bench.expect_complete()

    def test_a_refusal_by_the_api_server_can_be_tried_again(self):
        forbidden = refusal(403, "Forbidden", "exceeded quota")
        with self.bench.faults(lambda request, forward: forbidden if is_pod_create(request) else forward()):
            answer = self.submit("a")
        self.assert_error(answer, 500, "INTERNAL_SERVER_ERROR", "exceeded quota")
        self.assertEqual(answer[1]["submission_id"], "a")
        self.assertEqual(self.daemon.metrics()['relight_kubernetes_errors_total{status="403"}'], 1)
        self.assertEqual(self.submit("a")[0], 201)

    def test_the_daemon_keeps_to_its_own_cluster_and_credentials(self):
        with Proxy(self.plane) as elsewhere:
            request = self.daemon.request("a", "spark.kubernetes.authenticate.submission.oauthToken=callers-token")
            request["spark_submit_args"][1] = f"k8s://{elsewhere.url}"
            self.assertEqual(self.call("POST", SUBMIT, request)[0], 201)
        self.assertEqual(elsewhere.requests, [])
        self.assertNotIn("callers-token", str(self.bench.proxy.requests) + self.daemon.output())

    def test_a_dry_run_asks_the_api_server_and_writes_nothing(self):
        invalid = {"spec": {"dnsPolicy": "Nope"}}
        with self.bench.no_writes("a dry run"):
            status, reply = self.submit("a", query="?dryRun=true")
            refused = self.submit("a", query="?dryRun=true", driver_pod_template=invalid)
        self.assert_error(refused, 422, "INVALID_POD_TEMPLATE", "dnsPolicy")
        self.assertEqual((status, reply["driver_pod_uid"], reply["duplicate_submission"]), (200, "", False))
        self.assertEqual((self.bench.history(), self.plane.objects(self.bench.namespace)), ([], []))
        self.assertEqual(self.submit("a", query="?dryRun=false")[1]["driver_pod_name"], reply["driver_pod_name"])
        self.assertTrue(self.submit("a", query="?dryRun=true")[1]["duplicate_submission"])


class Submissions(ApiTest):
    def test_pages_are_stable_while_more_arrive(self):
        for identity in "abcd":
            self.submit(identity)
        first = self.call("GET", f"{SUBMISSIONS}?limit=2")[1]
        self.submit("e")
        second = self.call("GET", f"{SUBMISSIONS}?limit=2&continue={first['continue']}")[1]
        self.assertEqual([row["id"] for row in first["items"] + second["items"]], list("dcba"))
        self.assertIsNone(second["continue"])
        for query in ("limit=0", "limit=1001", "continue=x", "namespace=a/b", "status=failed"):
            self.assert_error(self.call("GET", f"{SUBMISSIONS}?{query}"), 400, "BAD_REQUEST")

    def test_an_id_is_any_text(self):
        identity = "dag/task 1+1?é%"
        self.submit(identity)
        status, row = self.call("GET", f"{SUBMISSIONS}/{quote(identity, safe='')}")
        self.assertEqual((status, row), (200, self.bench.history()[0]))

    def test_only_the_daemons_namespaces_are_seen(self):
        unserved = self.plane.namespace()
        self.bench.submit("spark.relight.id=a", f"spark.kubernetes.namespace={unserved}")
        self.assertEqual(self.call("GET", SUBMISSIONS)[1]["items"], [])
        for method in ("GET", "DELETE"):
            self.assert_error(self.call(method, f"{SUBMISSIONS}/a"), 404, "NOT_FOUND")
            self.assert_error(self.call(method, f"{SUBMISSIONS}/a?namespace={self.other}"), 404, "NOT_FOUND")
            self.assert_error(self.call(method, f"{SUBMISSIONS}/a?namespace={unserved}"), 403, "FORBIDDEN")

    def test_a_cancel_needs_to_know_which_namespace(self):
        self.submit("a")
        self.submit("a", f"spark.kubernetes.namespace={self.other}")
        self.assert_error(self.call("DELETE", f"{SUBMISSIONS}/a"), 400, "BAD_REQUEST", "?namespace=")
        for _ in range(2):
            status, row = self.call("DELETE", f"{SUBMISSIONS}/a?namespace={self.bench.namespace}")
            self.assertEqual((status, row["state"]), (200, "cancelled"))
        self.bench.expect_empty()
        self.assertIn(f"{USER}@127.0.0.1", row["reason"])
        unfinished = self.call("GET", f"{SUBMISSIONS}?unfinished=true")[1]["items"]
        self.assertEqual([row["namespace"] for row in unfinished], [self.other])

    def test_a_cancel_wins_over_a_submit_in_flight(self):
        reached, go_on = threading.Event(), threading.Event()

        def hold(request, forward):
            if request.method == "POST" and "/services" in request.path:
                reached.set()
                go_on.wait(30)
            return forward()

        with self.bench.faults(hold), ThreadPoolExecutor(2) as pool:
            submitted = pool.submit(self.submit, "a")
            self.assertTrue(reached.wait(30))
            cancelled = pool.submit(self.call, "DELETE", f"{SUBMISSIONS}/a")
            self.assertTrue(wait_for(lambda: "cancel" in self.bench.ok("status", "a"), 30))
            go_on.set()
        self.assert_error(submitted.result(), 409, "SUBMISSION_CANCELLED")
        self.assertEqual(cancelled.result()[1]["state"], "cancelled")
        self.bench.expect_empty()

    def test_the_document_is_served_and_each_of_its_routes_answers(self):
        self.assertEqual(self.call("GET", "/api/v1/openapi.json"), (200, DOCUMENT))
        self.submit("a")
        self.bench.set_status(self.bench.pod(), "Running", {DRIVER: None})
        for route, operations in DOCUMENT["paths"].items():
            if "get" in operations:
                path = route.replace("{id}", "a").replace("/status", "/status?id=a").replace("/logs", "/logs?id=a")
                with self.bench.faults(kubelet_with("a line\n")):
                    self.assertEqual(self.call("GET", path)[0], 200, route)
