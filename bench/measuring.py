"""Clocks, gauges and clients that the end-to-end benchmarks share."""

import http.client
import itertools
import json
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.bench import GATE, Bench, expect
from tests.support.daemon import SUBMIT, Daemon
from tests.support.plane import STRATEGIC, Json, Plane

CLIENTS = 16


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def per_second(action: Callable[[], object], times: int) -> float:
    """With CLIENTS at once."""
    with ThreadPoolExecutor(CLIENTS) as clients:
        return times / seconds(lambda: [task.result() for task in [clients.submit(action) for _ in range(times)]])


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def mebibytes(pid: int, gauge: str = "VmHWM") -> float:
    """By default, the peak of its resident size."""
    lines = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(lines[gauge].removesuffix("kB")) / 1024


class Client:
    """Keeps a connection open for each thread, so that no handshake is measured."""

    def __init__(self, connect: Callable[[], http.client.HTTPConnection], token: str | None = None):
        self.connect, self.thread = connect, threading.local()
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def write(self, method: str, path: str, body: Json, content_type: str = "application/json") -> Json:
        if not hasattr(self.thread, "connection"):
            self.thread.connection = self.connect()
        self.thread.connection.request(method, path, json.dumps(body), {**self.headers, "Content-Type": content_type})
        reply = self.thread.connection.getresponse()
        text = reply.read()
        expect(reply.status < 300, f"{method} {path}: {reply.status} {text[:500]!r}")
        return json.loads(text)


def admin_of(plane: Plane) -> Client:
    return Client(plane.connect, plane.tokens["admin"])


def submitter_to(daemon: Daemon, token: str | None = None) -> Callable[[], Json]:
    client, numbers = Client(daemon.connect, token), itertools.count()
    return lambda: client.write("POST", SUBMIT, daemon.request(f"job-{next(numbers)}"))


class Floor:
    """The least that a gated submission can cost: its four writes, with nothing rendered, journaled or watched."""

    def __init__(self, bench: Bench):
        self.client, self.numbers = admin_of(bench.plane), itertools.count()
        self.api = f"/api/v1/namespaces/{bench.plane.namespace()}"
        self.pod, *self.owned = json.loads(bench.ok("submit", "--dry-run", *bench.arguments()))["items"]

    def create(self, sample: Json, **metadata: Json) -> Json:
        body = {**sample, "metadata": sample["metadata"] | {"namespace": None} | metadata}
        return self.client.write("POST", f"{self.api}/{sample['kind'].lower()}s", body)["metadata"]

    def submit(self) -> None:
        pod = self.create(self.pod, name=f"driver-{next(self.numbers)}")
        owner = {"apiVersion": "v1", "kind": "Pod", "controller": True, "name": pod["name"], "uid": pod["uid"]}
        for sample in self.owned:
            self.create(sample, name=pod["name"], ownerReferences=[owner])
        lift = {"metadata": {"uid": pod["uid"]}, "spec": {"schedulingGates": [{"name": GATE, "$patch": "delete"}]}}
        self.client.write("PATCH", f"{self.api}/pods/{pod['name']}", lift, STRATEGIC)
