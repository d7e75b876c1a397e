"""A control plane on loopback whose one node is the guest. The checks of one process share it."""

import atexit
import functools
import json
import uuid
from contextlib import ExitStack
from pathlib import Path

from tests.support.plane import Json, Plane, wait_for

from . import artifacts
from .guest import API_SERVER, PATIENCE, SERVICES, Guest

NODE = "localhost"


class NodePlane(Plane):
    """Has what real pods need besides: ServiceAccounts, volumes, endpoints for DNS, and a way to the kubelet."""

    names = (*Plane.names, f"IP:{API_SERVER}", "DNS:kubernetes.default.svc")
    services = SERVICES
    disabled_admission = ("TaintNodesByCondition",)

    def server_flags(self) -> list[str]:
        return [
            "--kubelet-preferred-address-types=Hostname",
            f"--kubelet-client-certificate={self.cert}",
            f"--kubelet-client-key={self.key}",
        ]

    def controller_flags(self) -> list[str]:
        more = "serviceaccount,root-ca-cert-publisher,persistentvolume-binder,pvc-protection,endpointslice"
        return [f"--controllers={more}", f"--root-ca-file={self.cert}"]

    def objects(self, namespace: str) -> list[Json]:
        return [item for item in super().objects(namespace) if item["metadata"]["name"] != "kube-root-ca.crt"]


class Cluster:
    def __init__(self, plane: Plane, guest: Guest):
        self.plane, self.guest = plane, guest
        self._imported: set[Path] = set()

    def join(self) -> None:
        plane, guest = self.plane, self.guest
        kubeconfig = plane.kubeconfig(url=f"https://{API_SERVER}").read_text()
        guest.write(
            "/etc/kubernetes/kubeconfig", kubeconfig.replace(str(plane.cert), "/etc/kubernetes/ca.crt").encode()
        )
        guest.write("/etc/kubernetes/ca.crt", plane.cert.read_bytes())
        guest.write("/etc/kubernetes/port.env", f"PORT={guest.kubelet_port}\n".encode())
        # As kubeadm allows it: the certificate that the API server shows is the plane's own.
        role = {"kind": "ClusterRole", "name": "system:kubelet-api-admin"}
        binding = {
            "metadata": {"name": "kubelet"},
            "roleRef": role,
            "subjects": [{"kind": "User", "name": "localhost"}],
        }
        plane.must("POST", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", binding)
        guest.run("systemctl start containerd")
        self.load(artifacts.shell_image())
        self._start_kubelet()

    def reboot(self) -> None:
        self.guest.reset()
        self._start_kubelet()

    def configure_kubelet(self, **settings: Json) -> None:
        """Restarts it with these in place of any earlier ones."""
        kind = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}
        self.guest.write("/etc/kubernetes/more.conf", json.dumps(kind | settings).encode())
        self.guest.run("systemctl restart kubelet")

    def _start_kubelet(self) -> None:
        self.guest.run("systemctl start kubelet coredns")
        if not wait_for(self._is_ready, PATIENCE, 1):
            raise RuntimeError("the node is not Ready:\n" + self.guest.run("journalctl -u kubelet -n 30"))

    def _is_ready(self) -> bool:
        conditions = self.plane.call("GET", f"/api/v1/nodes/{NODE}")[1]["status"]
        return isinstance(conditions, dict) and any(
            (one["type"], one["status"]) == ("Ready", "True") for one in conditions.get("conditions", [])
        )

    def load(self, image: Path) -> None:
        if image not in self._imported:
            self.guest.run("ctr --namespace k8s.io images import -", image.read_bytes())
            self._imported.add(image)

    def add_volume(self) -> None:
        """A blank block device, which the kubelet formats and mounts as it would a cloud's disk."""
        name = f"volume-{uuid.uuid4().hex[:8]}"
        device = self.guest.run(f"truncate --size=5G /var/{name}; losetup --find --show /var/{name}").strip()
        here = {"key": "kubernetes.io/hostname", "operator": "In", "values": [NODE]}
        spec = {
            "capacity": {"storage": "5Gi"},
            "accessModes": ["ReadWriteOnce"],
            "local": {"path": device, "fsType": "ext4"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [here]}]}},
        }
        self.plane.must("POST", "/api/v1/persistentvolumes", {"metadata": {"name": name}, "spec": spec})


@functools.cache
def shared_cluster() -> Cluster:
    parts = ExitStack()
    atexit.register(parts.close)
    plane = parts.enter_context(NodePlane(scheduler=True, collector=True))
    cluster = Cluster(plane, parts.enter_context(Guest(plane.dir, plane.port)))
    cluster.join()
    return cluster
