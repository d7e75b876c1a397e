"""What every check on the node works with."""

import unittest
from collections.abc import Callable

from tests.support.bench import DRIVER, Bench
from tests.support.plane import Json, wait_for

from . import artifacts, cluster
from .guest import PATIENCE


def on_signals(**scripts: str) -> str:
    """A script that prints `ready`, and then runs one of these for each signal."""
    traps = "".join(f'trap "{script}" {name}; ' for name, script in scripts.items())
    return traps + "echo ready; sleep 3600 & while wait; test $? -gt 128; do :; done"


# It answers being stopped with 0, as Spark's drivers often do.
UNTIL_STOPPED = on_signals(TERM="exit 0")


def shell(name: str, script: str, **more: Json) -> Json:
    return {"name": name, "image": artifacts.SHELL, "command": ["sh", "-c", script], **more}


def shell_driver(bench: Bench, script: str, sidecar: Json = None, container: Json = None, **pod: Json) -> list[str]:
    """The settings of a submission with the id `a`, whose driver runs that script in 64 MiB."""
    containers = [shell(DRIVER, script) | (container or {}), *([sidecar] if sidecar else [])]
    return [
        "spark.relight.id=a",
        f"spark.kubernetes.container.image={artifacts.SHELL}",
        "spark.kubernetes.driver.request.cores=10m",
        "spark.driver.memory=32m",
        "spark.driver.memoryOverhead=32m",
        bench.template(containers=containers, **pod),
    ]


def driver_state(pod: Json) -> Json:
    """Such as {"running": {...}}, and empty until the kubelet has reported."""
    return next((one["state"] for one in pod["status"].get("containerStatuses", []) if one["name"] == DRIVER), {})


class NodeTest(unittest.TestCase):
    direct = True

    def setUp(self) -> None:
        self.cluster = cluster.shared_cluster()
        self.plane, self.guest = self.cluster.plane, self.cluster.guest
        self.bench = self.new_bench()

    def new_bench(self) -> Bench:
        bench = self.enterContext(Bench(self.plane, direct=self.direct))
        self.addCleanup(self.plane.must, "DELETE", f"{bench.api}/pods?gracePeriodSeconds=1")
        self.until(
            lambda: self.plane.call("GET", f"{bench.api}/serviceaccounts/default")[0] == 200, "an account", bench
        )
        return bench

    def events(self, bench: Bench) -> list[str]:
        events = self.plane.must("GET", f"{bench.api}/events")["items"]
        return [f"{event['involvedObject']['name']}: {event['reason']}: {event['message']}" for event in events]

    def until(self, condition: Callable[[], Json], what: str, bench: Bench | None = None) -> Json:
        found = wait_for(condition, PATIENCE, 0.5)
        if not found:
            self.fail("\n".join([f"{what} never came", *self.events(bench or self.bench)]))
        return found

    def await_driver(self, state: str, bench: Bench | None = None) -> Json:
        """The one pod, once its driver's container is `waiting`, `running` or `terminated`."""
        bench = bench or self.bench
        self.until(lambda: any(state in driver_state(pod) for pod in self.plane.pods(bench.namespace)), state, bench)
        return bench.pod()

    def signal(self, pod: Json, name: str) -> None:
        """Sends it to the first process of the driver's container, with no word to the kubelet."""
        (status,) = (one for one in pod["status"]["containerStatuses"] if one["name"] == DRIVER)
        self.guest.run(f"ctr --namespace k8s.io tasks kill --signal {name} {status['containerID'].rpartition('/')[2]}")
