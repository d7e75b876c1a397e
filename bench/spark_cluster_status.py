"""Times a worker pod's mishap to the SparkCluster status that names it. Run: python3 -m bench.spark_cluster_status"""

import json
import statistics
import time
from collections.abc import Callable
from contextlib import closing

from tests.support.bench import Bench
from tests.support.daemon import serve
from tests.support.plane import Plane
from tests.support.spark_clusters import SparkCluster, install_crd

CLUSTERS = 20
POD = "worker-1"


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


def main() -> None:
    mishaps: dict[str, Callable[[SparkCluster, str], object]] = {
        "deleted": lambda cluster, pod: cluster.plane.must("DELETE", cluster.path("pods", pod)),
        "evicted": lambda cluster, pod: cluster.report(pod, False, "Failed", reason="Evicted"),
        "unready": lambda cluster, pod: cluster.report(pod, False),
    }
    with Plane(collector=True) as plane, Bench(plane, direct=True) as bench:
        install_crd(plane)
        serve(bench, "--spark-clusters")
        clusters = [SparkCluster(bench, f"etl{index}").create() for index in range(CLUSTERS)]
        for name, mishap in mishaps.items():
            for cluster in clusters:
                cluster.run()
            times = [seconds_until_named(cluster, mishap) * 1000 for cluster in clusters]
            print(f"{name}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms of {len(times)}")


if __name__ == "__main__":
    main()
