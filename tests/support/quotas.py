"""ResourceQuotas, on a control plane with the collector, which counts what they use."""

from .bench import Bench, expect
from .plane import MERGE, Json, wait_for

WAIT = "spark.relight.waitForQuota=10m", "spark.executor.instances=1"  # a core each for driver and executor


def set_quota(bench: Bench, hard: dict[str, str], name: str = "team", **scopes: Json) -> None:
    """Returns once the API server enforces it."""
    path = f"{bench.api}/resourcequotas/{name}"
    status, before = bench.plane.call("GET", path)
    if status == 404:
        body = {"metadata": {"name": name}, "spec": {"hard": hard, **scopes}}
        hard = bench.plane.must("POST", f"{bench.api}/resourcequotas", body)["spec"]["hard"]
    else:
        patch = {"spec": {"hard": dict.fromkeys(before["spec"]["hard"]) | hard}}
        hard = bench.plane.must("PATCH", path, patch, MERGE)["spec"]["hard"]

    def is_counted() -> bool:
        counted = bench.plane.must("GET", path)["status"]
        return bool(counted.get("hard") == hard and counted.get("used", {}).keys() == hard.keys())

    expect(wait_for(is_counted, 60), "the quota gets no status")


def allow_cores(bench: Bench, cores: int) -> None:
    set_quota(bench, {"requests.cpu": str(cores)})


def used(bench: Bench, name: str = "team") -> dict[str, str]:
    return dict(bench.plane.must("GET", f"{bench.api}/resourcequotas/{name}")["status"]["used"])
