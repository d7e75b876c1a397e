"""Runs one container of a pod as a kubelet would, with the tarball in place of deploy/Dockerfile's image."""

import base64
import json
import re
import tempfile
import urllib.request
from collections.abc import Mapping
from pathlib import Path

from . import tools
from .bench import Bench
from .daemon import Daemon
from .packages import in_empty_root, unpacked_tarball
from .plane import Json

IMAGE = (tools.ROOT / "deploy/Dockerfile").read_text()


def instructions(name: str) -> list[str]:
    return re.findall(rf"^{name} (.*)", IMAGE, re.MULTILINE)


class Container(Daemon):
    """The container named relight. It has only its pod's ServiceAccount, and only its volumes can be written."""

    def __init__(self, bench: Bench, namespace: str, pod: Json):
        self.bench, self.namespace, self.pod = bench, namespace, pod
        self.tls, self.headers = None, {}
        (self.spec,) = (container for container in pod["containers"] if container["name"] == "relight")
        bench.binary = Path("bwrap")
        self.sandbox = self._sandbox()
        command = self.spec.get("command") or json.loads(instructions("ENTRYPOINT")[0])
        words = [word.replace("$(POD_IP)", "127.0.0.1") for word in self.spec["args"]]
        (self.port,) = (int(word.rpartition(":")[2]) for word in words if word.startswith("--listen=127.0.0.1:"))
        self.process = bench.start(*self.sandbox, *command, *words)

    def exec(self, *words: str) -> tuple[int, str]:
        return self.bench.run(*self.sandbox, *words)

    def passes(self, probe: str) -> bool:
        asked = self.spec[probe]["httpGet"]
        (port,) = (port["containerPort"] for port in self.spec["ports"] if port["name"] == asked["port"])
        try:
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(f"http://127.0.0.1:{port}{asked['path']}", timeout=60):
                return True
        except OSError:
            return False

    def _folder(self, files: Mapping[str, bytes]) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self.bench.dir))
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return folder

    def _volume(self, name: str) -> Path:
        source: Json = next((volume for volume in self.pod.get("volumes", []) if volume["name"] == name), {})
        if "secret" not in source:
            return self._folder({})
        path = f"/api/v1/namespaces/{self.namespace}/secrets/{source['secret']['secretName']}"
        data = self.bench.plane.must("GET", path)["data"]
        return self._folder({key: base64.b64decode(value) for key, value in data.items()})

    def _account(self) -> Path:
        plane = self.bench.plane
        path = f"/api/v1/namespaces/{self.namespace}/serviceaccounts/{self.pod['serviceAccountName']}/token"
        token = plane.must("POST", path, {"spec": {}})["status"]["token"]
        files = {"token": token, "ca.crt": plane.cert.read_text(), "namespace": self.namespace}
        return self._folder({name: text.encode() for name, text in files.items()})

    def _sandbox(self) -> list[str]:
        readable = {
            "/opt/relight": unpacked_tarball(),
            "/var/run/secrets/kubernetes.io/serviceaccount": self._account(),
        }
        writable: dict[str, Path] = {}
        for mount in self.spec["volumeMounts"]:
            (readable if mount.get("readOnly") else writable)[mount["mountPath"]] = self._volume(mount["name"])
        environment = dict(line.split("=", 1) for line in instructions("ENV"))
        environment |= {variable["name"]: variable["value"] for variable in self.spec["env"] if "value" in variable}
        environment |= {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(self.bench.plane.port)}
        return in_empty_root(readable, writable, environment, instructions("USER")[0].partition(":")[0])


def admit_as_restricted(bench: Bench, pod: Json) -> None:
    """The API server checks the pod's spec for unknown fields, and against the strictest Pod Security Standard."""
    metadata = {"generateName": "restricted-", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    namespace = bench.plane.must("POST", "/api/v1/namespaces", {"metadata": metadata})["metadata"]["name"]
    path = f"/api/v1/namespaces/{namespace}/pods?dryRun=All&fieldValidation=Strict"
    bench.plane.must("POST", path, {"metadata": {"name": "relight"}, "spec": pod})
