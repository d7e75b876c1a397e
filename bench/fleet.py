"""The daemon as an operator: a backlog of resources, a fleet of them, and a long queue for quota."""

import itertools
import json
import re
import statistics
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from functools import partial

from tests.support.bench import DRIVER, Bench, expect
from tests.support.daemon import SUBMIT, Daemon, serve
from tests.support.ends import executor_pod, exited
from tests.support.plane import MERGE, Json, Plane, free_port, stop, wait_for
from tests.support.quotas import WAIT, allow_cores
from tests.support.resources import JOB, KUBEFLOW, install_definitions, state_of, versions_in

from .measuring import Client, Floor, admin_of, cpu_seconds, mebibytes, per_second

BACKLOG = 500
FLEET = 10_000
ENDING = 200  # of the fleet; these run already, and end while the rest is a backlog
EXECUTORS_EACH = 5
NAME_LABEL = "sparkoperator.k8s.io/app-name"


def applications_in(namespace: str) -> str:
    return f"/apis/{KUBEFLOW}/namespaces/{namespace}/sparkapplications"


def create_applications(plane: Plane, namespace: str, numbers: range) -> None:
    admin, names = admin_of(plane), iter([f"app-{number}" for number in numbers])
    body = {"apiVersion": KUBEFLOW, "kind": "SparkApplication", "spec": JOB}
    per_second(
        lambda: admin.write("POST", applications_in(namespace), body | {"metadata": {"name": next(names)}}),
        len(numbers),
    )


def count(plane: Plane, collection: str) -> int:
    page = plane.must("GET", f"{collection}?limit=1")
    return len(page["items"]) + int(page["metadata"].get("remainingItemCount", 0))


def await_submitted(bench: Bench, applications: int) -> None:
    """Each has two Services, and at least one Event once its status is written."""

    def is_done() -> bool:
        services, events = (count(bench.plane, f"{bench.api}/{kind}") for kind in ("services", "events"))
        return services >= 2 * applications and events >= applications

    expect(wait_for(is_done, 1800, max(0.2, applications / 5000)), "the backlog was not submitted")


def bare_rate(plane: Plane) -> float:
    """A submission's four writes, and the status, the UI's Service and an Event."""
    with Bench(plane, direct=True) as bench:
        create_applications(plane, bench.namespace, range(BACKLOG))
        floor, admin, numbers = Floor(bench), admin_of(plane), itertools.count()

        def seven_writes() -> None:
            name = f"app-{next(numbers)}"
            floor.submit()
            status = {"status": {"applicationState": {"state": "SUBMITTED"}, "driverInfo": {"podName": name}}}
            admin.write("PATCH", f"{applications_in(bench.namespace)}/{name}/status", status, MERGE)
            admin.write(
                "POST", f"{bench.api}/services", {"metadata": {"name": name}, "spec": {"ports": [{"port": 4040}]}}
            )
            about = {"kind": "SparkApplication", "namespace": bench.namespace, "name": name}
            admin.write("POST", f"{bench.api}/events", {"metadata": {"name": name}, "involvedObject": about})

        return per_second(seven_writes, BACKLOG)


def backlog_rate(plane: Plane) -> float:
    with Bench(plane, direct=True) as bench:
        create_applications(plane, bench.namespace, range(BACKLOG))
        began = time.perf_counter()
        serve(bench, "--applications")
        await_submitted(bench, BACKLOG)
        return BACKLOG / (time.perf_counter() - began)


def backlog(plane: Plane) -> bool:
    install_definitions(plane)
    turns = [(backlog_rate(plane), bare_rate(plane)) for _ in range(3)]
    rate, ratio = statistics.median(ours for ours, _ in turns), statistics.median(ours / bare for ours, bare in turns)
    print(f"a backlog of {BACKLOG} resources: {rate:.0f}/s, {ratio:.2f} of the rate of their seven writes sent bare")
    return ratio >= 0.8


def seconds_until(plane: Plane, namespace: str, name: str, cause: Callable[[], object], states: set[str]) -> float:
    """From the answer to `cause` to the event on a watch of the resource."""
    with closing(plane.connect()) as connection:
        watch = f"{applications_in(namespace)}?watch=true&resourceVersion=0&fieldSelector=metadata.name%3D{name}"
        connection.request("GET", watch, headers={"Authorization": f"Bearer {plane.tokens['admin']}"})
        events = connection.getresponse()
        cause()
        began = time.perf_counter()
        while state_of(json.loads(events.readline())["object"]) not in states:
            pass
        return time.perf_counter() - began


def reacts_during_backlog(bench: Bench, other: str) -> bool:
    plane, admin, lags, starts = bench.plane, admin_of(bench.plane), [], []
    for number in range(ENDING):
        ended = {"status": {"phase": "Succeeded", "containerStatuses": [exited(DRIVER, 0)]}}
        end = partial(admin.write, "PATCH", f"{bench.api}/pods/app-{number}-driver/status", ended, MERGE)
        lags.append(seconds_until(plane, bench.namespace, f"app-{number}", end, {"SUCCEEDING", "COMPLETED"}))
        if number % 20 == 0:
            create = partial(create_applications, plane, other, range(number, number + 1))
            starts.append(seconds_until(plane, other, f"app-{number}", create, {"SUBMITTED"}))
    left = FLEET - count(plane, f"{bench.api}/pods")
    median, p99 = statistics.median(lags), statistics.quantiles(lags, n=100)[98]
    print(f"during a backlog of {FLEET - ENDING:,} to {left:,}, from a driver's end to its status: ", end="")
    print(f"median {median * 1000:.0f} ms, 99th percentile {p99 * 1000:.0f} ms of {ENDING}")
    print(f"meanwhile, another namespace's resource is submitted within {max(starts) * 1000:.0f} ms")
    return p99 < 1 and max(starts) < 5 and left > 0


def add_executor(bench: Bench, admin: Client, driver: Json, number: int) -> Json:
    pod = executor_pod(driver, number)
    pod["metadata"]["labels"][NAME_LABEL] = driver["metadata"]["labels"][NAME_LABEL]
    return admin.write("POST", f"{bench.api}/pods", pod)


def writes_so_far(plane: Plane) -> int:
    """By the API server's own count, less its own Leases, and reviews, which store nothing."""
    resource, verb = r'resource="(?!leases|\w+reviews)\w+"', 'verb="(?:POST|PUT|PATCH|DELETE|APPLY)"'
    pattern = rf"^apiserver_request_total.*{resource}.*{verb}.* (\d+)$"
    return sum(map(int, re.findall(pattern, plane.must("GET", "/metrics"), re.MULTILINE)))


def writes_within(plane: Plane, seconds: float) -> int:
    before = writes_so_far(plane)
    time.sleep(seconds)
    return writes_so_far(plane) - before


def churn(plane: Plane) -> bool:
    """One application's executors come and go as fast as one client can make them."""
    install_definitions(plane)
    with Bench(plane, direct=True) as bench:
        create_applications(plane, bench.namespace, range(1))
        serve(bench, "--applications")
        await_submitted(bench, 1)
        admin, collection, driver = admin_of(plane), applications_in(bench.namespace), bench.pod()
        alive = deque(add_executor(bench, admin, driver, number) for number in range(1, 101))
        since = plane.must("GET", collection)["metadata"]["resourceVersion"]
        began, numbers = time.perf_counter(), itertools.count(len(alive) + 1)
        while time.perf_counter() - began < 20:
            alive.append(add_executor(bench, admin, driver, next(numbers)))
            admin.write("DELETE", f"{bench.api}/pods/{alive.popleft()['metadata']['name']}", {})
        rate = len(versions_in(bench, collection, since)) / (time.perf_counter() - began)
    print(f"a status, while {next(numbers):,} executors come and go: {rate:.2f} writes a second")
    return 0 < rate <= 1


def fleet(plane: Plane) -> bool:
    install_definitions(plane)
    with Bench(plane, direct=True) as bench:
        other, peaks = plane.namespace(), []

        def start() -> Daemon:
            daemon = Daemon(bench, free_port(), "-n", bench.namespace, "-n", other, "--applications")
            expect(wait_for(daemon.ready, 600, 0.2), "the daemon is not ready")
            return daemon

        def kill(daemon: Daemon) -> None:
            peaks.append(mebibytes(daemon.process.pid))
            stop(daemon.process)

        create_applications(plane, bench.namespace, range(ENDING))
        daemon = start()
        await_submitted(bench, ENDING)
        kill(daemon)
        create_applications(plane, bench.namespace, range(ENDING, FLEET))
        daemon = start()
        reacts = reacts_during_backlog(bench, other)
        await_submitted(bench, FLEET)

        admin, drivers = admin_of(plane), [{"metadata": pod["metadata"]} for pod in plane.pods(bench.namespace)]
        wanted = iter([(driver, number + 1) for driver in drivers for number in range(EXECUTORS_EACH)])
        per_second(lambda: add_executor(bench, admin, *next(wanted)), FLEET * EXECUTORS_EACH)
        expect(wait_for(lambda: writes_within(plane, 10) == 0, 1800), "the daemon does not come to rest")
        kill(daemon)
        before = writes_so_far(plane)
        daemon = start()
        time.sleep(60)
        at_rest = writes_so_far(plane) - before
        kill(daemon)
    print(f"{FLEET:,} resources, their drivers and {FLEET * EXECUTORS_EACH:,} executors: ", end="")
    print(f"at most {peaks[1]:.0f} MiB, and {peaks[2]:.0f} MiB after a restart; {at_rest} writes in its first minute")
    return reacts and max(peaks) < 200 and at_rest == 0


def cost_of_admitting(plane: Plane, queued: int, admitted: int = 100) -> tuple[float, float]:
    """Seconds, and seconds of the daemon's CPU, for each."""
    with Bench(plane, direct=True) as bench:
        allow_cores(bench, 2)
        daemon, numbers = serve(bench), itertools.count()
        client = Client(daemon.connect)
        per_second(lambda: client.write("POST", SUBMIT, daemon.request(f"job-{next(numbers)}", *WAIT)), 1 + queued)
        began, cpu_before = time.perf_counter(), cpu_seconds(daemon.process.pid)
        allow_cores(bench, 2 + 2 * admitted)
        expect(wait_for(lambda: count(plane, f"{bench.api}/services") > admitted, 600, 0.1), "they were not admitted")
        return (time.perf_counter() - began) / admitted, (cpu_seconds(daemon.process.pid) - cpu_before) / admitted


def queue(plane: Plane) -> bool:
    costs = {queued: cost_of_admitting(plane, queued) for queued in (100, 10_000)}
    for queued, (seconds, cpu) in costs.items():
        print(f"admitting the next of {queued:,} queued: {seconds * 1000:.1f} ms, and {cpu * 1000:.1f} ms of CPU")
    return costs[10_000][1] <= 1.2 * costs[100][1]  # less is within the noise
