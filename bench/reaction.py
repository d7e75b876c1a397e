"""How soon the daemon acts on a submitter's death, and on a mishap to a SparkCluster's pod."""

import json
import statistics
import time
from collections.abc import Callable
from contextlib import closing

from tests.support.bench import Bench, expect, gates, is_pod_create
from tests.support.daemon import serve
from tests.support.plane import Plane, wait_for
from tests.support.spark_clusters import SparkCluster, install_crd

CLUSTERS = 20
POD = "worker-1"


def takeover(plane: Plane) -> bool:
    def seconds() -> float:
        with Bench(plane) as bench:
            serve(bench)
            bench.interrupt(is_pod_create, True, "spark.relight.id=a")
            killed = time.perf_counter() - 0.05  # the proxy has waited that long for late writes
            expect(wait_for(lambda: not gates(bench.pod()), 30, 0.01), "it was never released")
            return time.perf_counter() - killed

    slowest = max(seconds() for _ in range(10))
    print(f"from a submitter's death to its driver's release by the daemon: at most {slowest * 1000:.0f} ms in 10 runs")
    return slowest < 1


def seconds_until_named(cluster: SparkCluster, mishap: Callable[[SparkCluster, str], object]) -> float:
    """From before the request that harms the pod to the event on a watch of the SparkCluster."""
    pod = f"{cluster.name}-{POD}"
    watch = f"{cluster.path('sparkclusters')}?watch=true&fieldSelector=metadata.name%3D{cluster.name}"
    with closing(cluster.plane.connect()) as connection:
        connection.request("GET", watch, headers={"Authorization": f"Bearer {cluster.plane.tokens['admin']}"})
        events = connection.getresponse()
        events.readline()
        began = time.monotonic()
        mishap(cluster, pod)
        while pod not in json.loads(events.readline())["object"]["status"]["currentState"]["message"]:
            pass
        return time.monotonic() - began


def cluster_status(plane: Plane) -> bool:
    mishaps: dict[str, Callable[[SparkCluster, str], object]] = {
        "deleted": lambda cluster, pod: cluster.plane.must("DELETE", cluster.path("pods", pod)),
        "evicted": lambda cluster, pod: cluster.report(pod, False, "Failed", reason="Evicted"),
        "unready": lambda cluster, pod: cluster.report(pod, False),
    }
    slowest = 0.0
    with Bench(plane, direct=True) as bench:
        install_crd(plane)
        serve(bench, "--spark-clusters")
        clusters = [SparkCluster(bench, f"etl{index}").create() for index in range(CLUSTERS)]
        for name, mishap in mishaps.items():
            for cluster in clusters:
                cluster.run()
            times = [seconds_until_named(cluster, mishap) * 1000 for cluster in clusters]
            print(
                f"worker {name}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms of {len(times)}"
            )
            slowest = max(slowest, *times)
    return slowest < 1000
