"""A Helm release named relight in a bench's namespace, reached as the chart's notes say."""

import base64
import json
import ssl
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.support import tools
from tests.support.daemon import Daemon
from tests.support.packages import output_of
from tests.support.plane import Json, free_port, stop

from . import artifacts
from .case import NodeTest

CHART = tools.ROOT / "deploy/helm/relight"
POD = "relight-0"


class Forwarded(Daemon):
    def __init__(self, port: int, token: str, authority: str | None):
        self.port, self.headers = port, {"Authorization": f"Bearer {token}"}
        self.tls = ssl.create_default_context(cadata=authority) if authority else None


class ChartTest(NodeTest):
    def setUp(self) -> None:
        super().setUp()
        self.cluster.load(artifacts.packaged("*.oci.tar"))
        self.cluster.add_volume()
        self.where = f"--kubeconfig={self.plane.kubeconfig()}", f"--namespace={self.bench.namespace}"

    def helm(self, *words: str | Path) -> None:
        output_of("env", "-i", f"HOME={self.bench.dir}", tools.helm(), *self.where, *words)

    def deploy(self, *values: str, chart: Path = CHART) -> None:
        """Installs or upgrades, and returns once the pod is Ready."""
        if not self._is_installed():
            self.addCleanup(self.helm, "uninstall", "relight")
        options = [f"--set={value}" for value in (f"image.repository={artifacts.RELIGHT}", *values)]
        self.helm("upgrade", "--install", "relight", chart, *options)
        self.await_ready()

    @property
    def _stateful_set(self) -> str:
        return f"/apis/apps/v1/namespaces/{self.bench.namespace}/statefulsets/relight"

    def _is_installed(self) -> bool:
        return self.plane.call("GET", self._stateful_set)[0] == 200

    def daemon_pod(self) -> Json:
        return self.plane.must("GET", f"{self.bench.api}/pods/{POD}")

    def await_ready(self) -> None:
        def is_ready() -> bool:
            found, (code, pod) = (
                self.plane.must("GET", self._stateful_set),
                self.plane.call("GET", f"{self.bench.api}/pods/{POD}"),
            )
            return (
                code == 200
                and found["status"].get("observedGeneration") == found["metadata"]["generation"]
                and found["status"]["updateRevision"] == pod["metadata"]["labels"]["controller-revision-hash"]
                and "deletionTimestamp" not in pod["metadata"]
                and any(one["ready"] for one in pod["status"].get("containerStatuses", []))
            )

        self.until(is_ready, "the daemon's readiness")

    def in_pod(self, *words: str) -> str:
        return output_of(tools.kubectl(), *self.where, f"--cache-dir={self.bench.dir}", "exec", POD, "--", *words)

    def history(self) -> dict[str, Json]:
        return {row["id"]: row for row in json.loads(self.in_pod("relight", "history", "-o", "json"))}

    def secret(self, name: str, key: str) -> str:
        return base64.b64decode(self.plane.must("GET", f"{self.bench.api}/secrets/{name}")["data"][key]).decode()

    @contextmanager
    def api(self, tls: bool = True) -> Iterator[Daemon]:
        port = free_port()
        words = (
            f"--cache-dir={self.bench.dir}",
            "port-forward",
            "--address=127.0.0.1",
            "service/relight",
            f"{port}:8080",
        )
        forwarder = subprocess.Popen([tools.kubectl(), *self.where, *words], stdout=subprocess.DEVNULL)
        try:
            authority = self.secret("relight-certificate", "ca.crt") if tls else None
            daemon = Forwarded(port, self.secret("relight-token", "token"), authority)
            self.until(daemon.ready, "the forwarded port")
            yield daemon
        finally:
            stop(forwarder)
