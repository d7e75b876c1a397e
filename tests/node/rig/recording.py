"""Keeps what the kubelet wrote to a pod, for the tests that have no node."""

import json
import socket
import threading
from contextlib import suppress
from http.client import HTTPException

from tests.support.bench import Bench
from tests.support.kubelet import RECORDINGS
from tests.support.plane import Json, wait_for

# Of each part, the fields that tell how a pod fared. The others are names, addresses and the kubelet's bookkeeping.
METADATA = "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"
SPEC = "nodeName", "restartPolicy", "activeDeadlineSeconds", "terminationGracePeriodSeconds"
STATUS = "phase", "reason", "message", "startTime"
CONTAINER = "name", "restartPolicy", "resources"
CONTAINER_STATUS = "name", "state", "lastState", "ready", "restartCount"
EVENT = "type", "reason", "message", "firstTimestamp", "source"
CONDITIONS = "Ready", "DisruptionTarget"


def _only(part: Json, keys: tuple[str, ...]) -> Json:
    return {key: part[key] for key in keys if key in part}


def _lists(part: Json, names: tuple[str, ...], keys: tuple[str, ...]) -> Json:
    return {name: [_only(entry, keys) for entry in part[name]] for name in names if name in part}


def _trimmed(pod: Json) -> Json:
    spec, status = pod["spec"], pod["status"]
    volumes = [volume for volume in spec["volumes"] if volume.get("emptyDir")]
    return {
        "metadata": _only(pod["metadata"], METADATA),
        "spec": _only(spec, SPEC)
        | ({"volumes": volumes} if volumes else {})
        | _lists(spec, ("initContainers", "containers"), CONTAINER),
        "status": _only(status, STATUS)
        | {"conditions": [one for one in status.get("conditions", []) if one["type"] in CONDITIONS]}
        | _lists(status, ("initContainerStatuses", "containerStatuses"), CONTAINER_STATUS),
    }


class Recording:
    """A watch on the pods of a bench that has one."""

    def __init__(self, bench: Bench):
        self._bench = bench
        self.events: list[Json] = []
        self._connection = bench.plane.connect()
        self._connection.timeout = None
        headers = {"Authorization": f"Bearer {bench.plane.tokens['admin']}"}
        self._connection.request("GET", f"{bench.api}/pods?watch=1&timeoutSeconds=1800", headers=headers)
        self._reader = threading.Thread(target=self._read, args=[self._connection.getresponse()])
        self._reader.start()

    def _read(self, lines: Json) -> None:
        with suppress(OSError, HTTPException):  # it was closed
            for event in map(json.loads, lines):
                kept = {"type": event["type"], "object": _trimmed(event["object"])}
                if "startTime" in kept["object"]["status"] and [kept] != self.events[-1:]:
                    self.events.append(kept)

    def close(self) -> None:
        socket.socket.shutdown(self._connection.sock, socket.SHUT_RDWR)
        self._reader.join()
        self._connection.close()

    def save(self, name: str) -> None:
        """The warning Events, and then one event of the watch on each line, once that has caught up."""
        pods = self._bench.plane.pods(self._bench.namespace)

        def has_caught_up() -> bool:
            return any(
                event["object"] == _trimmed(pods[0]) if pods else event["type"] == "DELETED" for event in self.events
            )

        if not wait_for(has_caught_up, 30):
            raise RuntimeError("the watch has fallen behind")
        warnings = self._bench.plane.must("GET", f"{self._bench.api}/events?fieldSelector=type=Warning")["items"]
        lines = [{"items": [_only(event, EVENT) for event in warnings]}, *self.events]
        (RECORDINGS / f"{name}.jsonl").write_text(
            "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
        )
