"""A mutating admission webhook on loopback, for the pods of one namespace."""

import base64
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .bench import Bench, expect
from .https import QuietHandler, https_server
from .plane import Json, wait_for

CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
PROBE = "webhook-probe"


@contextmanager
def mutating_webhook(bench: Bench, mutate: Callable[[Json], list[Json]]) -> Iterator[None]:
    """`mutate` gets the admission request of every create and update, and returns a JSON patch."""
    probed = threading.Event()

    class Handler(QuietHandler):
        def do_POST(self) -> None:
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            review["response"] = {"uid": request["uid"], "allowed": True}
            if request["name"] == PROBE:
                probed.set()
            elif patch := mutate(request):
                encoded = base64.b64encode(json.dumps(patch).encode()).decode()
                review["response"] |= {"patchType": "JSONPatch", "patch": encoded}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(review).encode())

    def is_in_force() -> bool:
        pod = {"metadata": {"name": PROBE}, "spec": {"containers": [{"name": "c", "image": "i"}]}}
        bench.plane.call("POST", f"{bench.api}/pods?dryRun=All", pod)
        return probed.is_set()

    plane = bench.plane
    with https_server(plane, Handler) as port:
        webhook = {
            "name": "pods.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": bench.namespace}},
            "rules": [
                {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE", "UPDATE"]}
            ],
            "clientConfig": {
                "url": f"https://127.0.0.1:{port}",
                "caBundle": base64.b64encode(plane.cert.read_bytes()).decode(),
            },
        }
        plane.must("POST", CONFIGURATIONS, {"metadata": {"name": bench.namespace}, "webhooks": [webhook]})
        try:
            expect(wait_for(is_in_force, 30), "the API server never called the webhook")
            yield
        finally:
            plane.must("DELETE", f"{CONFIGURATIONS}/{bench.namespace}")
