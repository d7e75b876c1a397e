"""Drivers as stock Spark leaves them, made by hand so that each can lack just one part."""

import uuid

from .bench import DRIVER, Bench
from .plane import Json


def driver_pod(name: str, gates: tuple[str, ...] = (), metadata: Json = None) -> Json:
    extra = metadata or {}
    labels = {"spark-role": "driver", "spark-app-name": name, "spark-app-selector": f"spark-{uuid.uuid4().hex}"}
    volume = {"name": "spark-conf-volume-driver", "configMap": {"name": f"spark-drv-{uuid.uuid4().hex[:16]}-conf-map"}}
    mount = {"name": volume["name"], "mountPath": "/opt/spark/conf"}
    return {
        "metadata": {
            "name": f"{name}-{uuid.uuid4().hex[:16]}-driver",
            **extra,
            "labels": labels | extra.get("labels", {}),
        },
        "spec": {
            "containers": [{"name": DRIVER, "image": "spark:4", "volumeMounts": [mount]}],
            "restartPolicy": "Never",
            "schedulingGates": [{"name": gate} for gate in gates],
            "volumes": [volume],
        },
    }


def leave_driver(bench: Bench, pod: Json, *parts: str) -> Json:
    """Creates the pod, and those of its `service` and `conf` that are named."""
    pod = bench.plane.must("POST", f"{bench.api}/pods", pod)
    name, uid = pod["metadata"]["name"], pod["metadata"]["uid"]
    owned = {"ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "controller": True, "name": name, "uid": uid}]}
    if "service" in parts:
        service = {"metadata": {"name": f"{name}-svc", **owned}, "spec": {"clusterIP": "None"}}
        bench.plane.must("POST", f"{bench.api}/services", service)
    if "conf" in parts:
        metadata = {"name": pod["spec"]["volumes"][0]["configMap"]["name"], **owned}
        data = {"spark.properties": f"#Java properties\nspark.driver.host={name}-svc.{bench.namespace}.svc\n"}
        bench.plane.must("POST", f"{bench.api}/configmaps", {"metadata": metadata, "data": data})
    return pod
