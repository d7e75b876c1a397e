"""A stand-in for a kubelet: runs each pod's Spark container once, as a real process under bubblewrap, on loopback.

Images, limits, restart policies, init containers and sidecars are ignored. test_kubelet.py holds the statuses that it
writes to a real kubelet's.
"""

import base64
import http.client
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from .plane import STRATEGIC, Json, Plane, wait_for

Files = dict[str, bytes]
SPARK = "/opt/spark"
SYSTEM = ("usr", "bin", "sbin", "lib*", "etc/alternatives", "etc/java*", "etc/ld.so.cache", "etc/passwd", "etc/group")
EXECUTOR_FLAGS = {
    "--driver-url": "DRIVER_URL",
    "--executor-id": "EXECUTOR_ID",
    "--cores": "EXECUTOR_CORES",
    "--app-id": "APPLICATION_ID",
    "--hostname": "EXECUTOR_POD_IP",
    "--podName": "EXECUTOR_POD_NAME",
    "--resourceProfileId": "RESOURCE_PROFILE_ID",
}


def _now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def _expand(text: str, env: dict[str, str]) -> str:
    return re.sub(r"\$\$|\$\((\w+)\)", lambda found: env.get(found[1], found[0]) if found[1] else "$", text)


def _command(container: Json, env: dict[str, str]) -> list[str]:
    """The container's own command, or what the Spark image makes of its args."""
    words = [_expand(word, env) for word in container.get("command", []) + container.get("args", [])]
    if "command" in container or words[:1] not in (["driver"], ["executor"]):
        return words
    if words[0] == "driver":
        address = env.get("SPARK_DRIVER_BIND_ADDRESS", "")
        return [
            f"{SPARK}/bin/spark-submit",
            "--conf",
            f"spark.driver.bindAddress={address}",
            "--conf",
            f"spark.executorEnv.SPARK_DRIVER_POD_IP={address}",
            "--deploy-mode",
            "client",
            *words[1:],
        ]
    options = sorted((len(name), name) for name in env if name.startswith("SPARK_JAVA_OPT_"))
    path = [env.get("SPARK_CONF_DIR"), env.get("HADOOP_CONF_DIR"), env.get("SPARK_CLASSPATH"), f"{SPARK}/jars/*", "."]
    memory = env.get("SPARK_EXECUTOR_MEMORY", "")
    return [
        "java",
        *(env[name] for _, name in options),
        f"-Xms{memory}",
        f"-Xmx{memory}",
        "-cp",
        ":".join(filter(None, path)),
        "org.apache.spark.scheduler.cluster.k8s.KubernetesExecutorBackend",
        *(word for flag, name in EXECUTOR_FLAGS.items() for word in (flag, env.get(f"SPARK_{name}", ""))),
    ]


class _Pod:
    def __init__(self, pod: Json, root: Path):
        self.meta, self.spec = pod["metadata"], pod["spec"]
        self.namespace, self.name, self.uid = (self.meta[key] for key in ("namespace", "name", "uid"))
        self.api, self.dir = f"/api/v1/namespaces/{self.namespace}", root / self.uid
        self.main = min(self.spec["containers"], key=lambda c: c.get("args", [])[:1] not in (["driver"], ["executor"]))
        self.hostname = self.spec.get("hostname", self.name[:63])
        self.ip = f"127.{random.randint(128, 254)}.{random.randint(0, 255)}.{random.randint(1, 254)}"
        self.phase = "Pending"
        self.state: Json = {"waiting": {"reason": "ContainerCreating"}}
        self.ready, self.accepted, self.deadline, self.missed = False, _now(), 0.0, set[str]()
        self.process: subprocess.Popen[bytes] | None = None
        self.verdict: tuple[int, str | None] | None = None
        self.reported: tuple[str, Json, bool] = "", {}, False

    def field(self, path: str) -> str:
        status = {"podIP": self.ip, "podIPs": self.ip, "hostIP": "127.0.0.1"}
        part, name, key = re.findall(r"(\w+)\.(\w+)(?:\['(.+)'\])?", path)[0]
        fields = {"metadata": self.meta, "spec": self.spec, "status": status}[part]
        return str(fields.get(name, {}).get(key, "") if key else fields.get(name, ""))

    def send(self, number: int) -> None:
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, number)
            if number == signal.SIGKILL:
                self.process.wait()

    def probe(self) -> bool:
        port = self.main.get("readinessProbe", {}).get("tcpSocket", {}).get("port")
        port = next((p["containerPort"] for p in self.main.get("ports", []) if p.get("name", "") == port), port)
        with socket.socket() as probe:
            probe.settimeout(1)
            return not (port and self.process) or (isinstance(port, int) and probe.connect_ex((self.ip, port)) == 0)

    def end(self, code: int, reason: str | None = None) -> None:
        """The phase follows in a status of its own."""
        reason = reason or ("Error" if code else "Completed")
        self.state = {"terminated": {"exitCode": code, "reason": reason, "finishedAt": _now(), **self.state["running"]}}

    def end_unstarted(self) -> None:
        message = "The container could not be located when the pod was terminated"
        self.phase = "Failed"
        self.state = {"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown", "message": message}}


class Node:
    def __init__(self, plane: Plane, spark_home: Path, run: bool = True):
        self.plane, self.spark_home, self.run = plane, spark_home, run
        self.name, self._stopping = f"node-{random.getrandbits(32):08x}", False
        self.started: list[tuple[str, str, str]] = []  # namespace, name, uid
        self.failed_mounts: list[tuple[str, str]] = []  # pod name, volume; once for each pod and volume
        self._pods: dict[str, _Pod] = {}

    def __enter__(self) -> "Node":
        room = {"cpu": "100k", "memory": "1Pi", "ephemeral-storage": "1Pi", "pods": "100k"}
        self.plane.must(
            "POST",
            "/api/v1/nodes",
            {
                "metadata": {"name": self.name},
                "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
            },
        )
        self.dir, self._thread = Path(tempfile.mkdtemp(prefix="node-")), ThreadPoolExecutor(1)
        self._loop = self._thread.submit(self._follow)
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self._thread.shutdown()
        shutil.rmtree(self.dir, ignore_errors=True)
        with suppress(OSError, http.client.HTTPException):
            self.plane.call("DELETE", f"/api/v1/nodes/{self.name}")
        self._loop.result()

    def log(self, namespace: str, name: str) -> str:
        """The output of the latest pod of that name, even after its deletion."""
        uids = [uid for *key, uid in self.started if self.run and key == [namespace, name]]
        return (self.dir / uids[-1] / "log").read_text(errors="replace") if uids else ""

    def finish(self, namespace: str, name: str, exit_code: int, reason: str | None = None) -> None:
        """Waits for the pod to run, ends its container, and returns once the API server shows that."""
        uid = self.plane.must("GET", f"/api/v1/namespaces/{namespace}/pods/{name}")["metadata"]["uid"]
        if not wait_for(lambda: uid in self._pods and "running" in self._pods[uid].reported[1], 60):
            raise RuntimeError(f"{namespace}/{name} is not running")
        pod = self._pods[uid]
        pod.verdict = exit_code, reason
        wait_for(lambda: pod.reported[0] != "Running", 60)

    def _follow(self) -> None:
        try:
            while not self._stopping:
                with suppress(ConnectionError, TimeoutError, http.client.HTTPException, RuntimeError):
                    self._sync()  # the next pass repeats whatever the API server refused
                time.sleep(0.1)
        finally:
            for pod in self._pods.values():
                pod.send(signal.SIGKILL)

    def _sync(self) -> None:
        items = self.plane.must("GET", f"/api/v1/pods?fieldSelector=spec.nodeName={self.name}")["items"]
        listed = {item["metadata"]["uid"]: item for item in items}
        for uid in self._pods.keys() - listed.keys():
            self._pods.pop(uid).send(signal.SIGKILL)
        for uid, item in listed.items():
            pod = self._pods[uid] = self._pods.get(uid) or _Pod(item, self.dir)
            pod.meta = item["metadata"]
            self._advance(pod)
        for pod in self._pods.values():
            if pod.process and pod.phase == "Running":
                self._write_hosts(pod)
            self._report(pod)

    def _advance(self, pod: _Pod) -> None:
        grace = pod.meta.get("deletionGracePeriodSeconds")
        if pod.reported[:2] != (pod.phase, pod.state):
            return  # no status is skipped
        if pod.phase == "Pending" and grace is not None:
            pod.end_unstarted()
        elif pod.phase == "Running" and "terminated" in pod.state:
            pod.phase = "Failed" if pod.state["terminated"]["exitCode"] else "Succeeded"
        elif pod.phase == "Pending":
            with suppress(LookupError):  # a variable's source is missing: the pod stays Pending
                self._start(pod)
        elif pod.phase == "Running":
            if grace is not None and not pod.deadline:
                pod.deadline = time.monotonic() + grace
                pod.send(signal.SIGTERM)
            if pod.verdict or 0 < pod.deadline < time.monotonic():
                pod.send(signal.SIGKILL)
            code = pod.process.poll() if pod.process else 143 if pod.deadline else None
            if pod.verdict:
                pod.end(*pod.verdict)
            elif code is not None:
                pod.end(code if code >= 0 else 128 - code)
        pod.ready = "running" in pod.state and pod.probe()

    def _report(self, pod: _Pod) -> None:
        path = f"{pod.api}/pods/{pod.name}"
        if pod.reported != (pod.phase, pod.state, pod.ready):
            self.plane.must(
                "PATCH",
                f"{path}/status",
                {
                    "metadata": {"uid": pod.uid},
                    "status": {
                        "phase": pod.phase,
                        "startTime": pod.accepted,
                        "hostIP": "127.0.0.1",
                        "podIP": None if pod.phase == "Pending" else pod.ip,
                        "conditions": [
                            {"type": "Initialized", "status": "True", "lastTransitionTime": pod.accepted},
                            *(
                                {"type": kind, "status": str(pod.ready), "lastTransitionTime": _now()}
                                for kind in ("ContainersReady", "Ready")
                            ),
                        ],
                        "containerStatuses": [
                            {
                                "name": c["name"],
                                "image": c["image"],
                                "state": pod.state,
                                "ready": pod.ready,
                                "started": "running" in pod.state,
                            }
                            for c in pod.spec["containers"]
                        ],
                    },
                },
                STRATEGIC,
            )
            pod.reported = pod.phase, pod.state, pod.ready
        if pod.phase in ("Succeeded", "Failed") and pod.meta.get("deletionGracePeriodSeconds"):
            self.plane.call("DELETE", path, {"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid}})

    def _files(self, pod: _Pod, kind: str, source: Json) -> Files:
        """What a volume source holds. Raises LookupError when a required object or key is absent."""
        if kind == "projected":
            return {
                path: data
                for part in source["sources"]
                for entry in part.items()
                for path, data in self._files(pod, *entry).items()
            }
        if kind not in ("configMap", "secret"):
            return {}
        name = source.get("secretName") or source["name"]
        status, found = self.plane.call("GET", f"{pod.api}/{kind.lower()}s/{name}")
        if status != 200 and not source.get("optional"):
            raise LookupError(name)
        data = {
            key: text.encode() if (kind, part) == ("configMap", "data") else base64.b64decode(text)
            for part in ("data", "binaryData")
            for key, text in found.get(part, {}).items()
        }
        return (
            data
            if "items" not in source
            else {
                item["path"]: data[item["key"]]
                for item in source["items"]
                if item["key"] in data or not source.get("optional")
            }
        )

    def _start(self, pod: _Pod) -> None:
        mounted = {mount["name"] for c in pod.spec["containers"] for mount in c.get("volumeMounts", [])}
        volumes, env = dict[str, Files](), dict[str, str]()
        for volume in (volume for volume in pod.spec.get("volumes", []) if volume["name"] in mounted):
            name, kind = volume["name"], min(volume.keys() - {"name"})
            try:
                volumes[name] = self._files(pod, kind, volume[kind])
            except LookupError:
                self.failed_mounts += [] if name in pod.missed else [(pod.name, name)]
                pod.missed.add(name)
        if mounted - volumes.keys():
            return
        for entry in pod.main.get("env", []):
            env[entry["name"]] = _expand(entry.get("value", ""), env)
            for kind, ref in entry.get("valueFrom", {}).items():
                if kind == "fieldRef":
                    env[entry["name"]] = pod.field(ref["fieldPath"])
                elif kind.endswith("KeyRef"):
                    found = self._files(pod, kind.removesuffix("KeyRef"), {**ref, "items": [{**ref, "path": ""}]})
                    env[entry["name"]] = found.get("", b"").decode()
        if self.run:
            self._launch(pod, env, volumes)
        self.started.append((pod.namespace, pod.name, pod.uid))
        pod.phase, pod.state = "Running", {"running": {"startedAt": _now()}}

    def _launch(self, pod: _Pod, env: dict[str, str], volumes: dict[str, Files]) -> None:
        if not (java_program := shutil.which("java")):
            raise FileNotFoundError("running a pod needs Java 17 on PATH")
        java, work = Path(java_program).resolve().parents[1], pod.main.get("workingDir", f"{SPARK}/work-dir")
        # A system property replaces only the default, kubernetes.default.svc:443, which needs a privileged port.
        options = f"-Dspark.kubernetes.driver.master={self.plane.url} {env.get('SPARK_SUBMIT_OPTS', '')}"
        env = {
            "PATH": f"{java}/bin:{sys.base_prefix}/bin:/usr/bin:/bin",
            "JAVA_HOME": str(java),
            "SPARK_HOME": SPARK,
            "HOME": "/tmp",
            "HOSTNAME": pod.hostname,
            "SPARK_LOCAL_IP": pod.ip,
            **env,
            "SPARK_SUBMIT_OPTS": options,
        }
        # The plane makes no ServiceAccounts. A pod whose account a test has not created acts as the admin.
        status, reply = self.plane.call(
            "POST", f"{pod.api}/serviceaccounts/{pod.spec.get('serviceAccountName', 'default')}/token", {"spec": {}}
        )
        account = {
            "token": (reply["status"]["token"] if status == 201 else self.plane.tokens["admin"]).encode(),
            "ca.crt": self.plane.cert.read_bytes(),
            "namespace": pod.namespace.encode(),
        }
        etc = {"hosts": b"", "nsswitch.conf": b"hosts: files\n", "resolv.conf": f"nameserver {pod.ip}\n".encode()}
        for name, files in {**volumes, ".account": account, ".etc": etc}.items():
            for path, data in files.items():
                (pod.dir / "volumes" / name / path).parent.mkdir(parents=True, exist_ok=True)
                (pod.dir / "volumes" / name / path).write_bytes(data)
        self._write_hosts(pod)
        shared = [*(path for pattern in SYSTEM for path in Path("/").glob(pattern)), java, Path(sys.base_prefix)]
        binds = {str(path): ("--ro-bind", path) for path in shared}
        binds |= {
            f"{SPARK}/{part.name}": ("--ro-bind", part)
            for part in self.spark_home.iterdir()
            if part.name in ("bin", "sbin", "jars", "python", "examples", "data")
        }
        binds |= {f"/etc/{name}": ("--ro-bind", pod.dir / "volumes/.etc" / name) for name in etc}
        binds["/var/run/secrets/kubernetes.io/serviceaccount"] = "--ro-bind", pod.dir / "volumes/.account"
        for mount in pod.main.get("volumeMounts", []):
            if not (source := pod.dir / "volumes" / mount["name"] / mount.get("subPath", "")).exists():
                source.mkdir(parents=True)
            binds[mount["mountPath"]] = "--ro-bind" if volumes[mount["name"]] else "--bind", source
        with open(pod.dir / "log", "w") as log:  # bwrap ignores SIGTERM, so that the container gets its grace period
            pod.process = subprocess.Popen(
                [
                    "env",
                    "--ignore-signal=TERM",
                    "bwrap",
                    "--die-with-parent",
                    "--unshare-pid",
                    "--unshare-uts",
                    "--hostname",
                    pod.hostname,
                    "--proc",
                    "/proc",
                    "--dev",
                    "/dev",
                    "--dir",
                    "/tmp",
                    *(word for target, bind in sorted(binds.items()) for word in (*bind, target)),
                    "--dir",
                    work,
                    "--chdir",
                    work,
                    "env",
                    "-i",
                    "--default-signal=TERM",
                    *(f"{name}={value}" for name, value in env.items()),
                    *_command(pod.main, env),
                ],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _write_hosts(self, pod: _Pod) -> None:
        """Cluster DNS for the headless Services of the pod's namespace. The file is mounted: rewrite it in place."""
        suffixes = f".{pod.namespace}.svc.cluster.local", f".{pod.namespace}.svc", f".{pod.namespace}", ""
        own = f"{pod.hostname}.{pod.spec['subdomain']}{suffixes[0]}" if "subdomain" in pod.spec else ""
        lines = ["127.0.0.1 localhost", f"{pod.ip} {own} {pod.hostname}"]
        peers = [peer for peer in self._pods.values() if peer.namespace == pod.namespace and peer.phase == "Running"]
        for service in self.plane.must("GET", f"{pod.api}/services")["items"]:
            name, spec = service["metadata"]["name"], service["spec"]
            for peer in peers if spec.get("clusterIP") == "None" and spec.get("selector") else ():
                if spec["selector"].items() <= peer.meta.get("labels", {}).items() and (
                    spec.get("publishNotReadyAddresses") or (peer.ready and not peer.deadline)
                ):
                    names = [f"{peer.hostname}.{name}", name] if peer.spec.get("subdomain") == name else [name]
                    lines.append(" ".join([peer.ip, *(short + suffix for short in names for suffix in suffixes)]))
        with open(pod.dir / "volumes/.etc/hosts", "r+") as hosts:
            hosts.write("\n".join(lines) + "\n")
            hosts.truncate()
