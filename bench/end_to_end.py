"""Measures the figures of docs/performance.md against a real API server, and exits with 1 if a goal is missed."""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support import tools
from tests.support.bench import Bench, expect, gates, is_pod_create
from tests.support.daemon import Daemon, serve
from tests.support.plane import Plane, stop, wait_for

DRIVERS = 10_000


def medians(bench: Bench, runs: int, *command: str | Path) -> tuple[float, float]:
    """Seconds and peak MiB. The runs that are timed are not the one under GNU time, which would add to them."""
    words = [*command, *bench.arguments()]
    env = {**bench.env, "SPARK_HOME": str(tools.spark_home()), "SPARK_LOCAL_IP": "127.0.0.1"}
    peak_kib = subprocess.run(["time", "-f", "%M", *words], env=env, capture_output=True, check=True).stderr.split()[-1]

    def seconds() -> float:
        start = time.perf_counter()
        subprocess.run(words, env=env, capture_output=True, check=True)
        return time.perf_counter() - start

    return statistics.median(seconds() for _ in range(runs)), int(peak_kib) / 1024


def submit(plane: Plane) -> bool:
    with Bench(plane, direct=True) as bench:
        stock_s, stock_mib = medians(bench, 3, tools.spark_home() / "bin" / "spark-submit")
        ours_s, ours_mib = medians(bench, 31, bench.binary, "submit")
    print(f"stock spark-submit: {stock_s * 1000:.0f} ms, {stock_mib:.0f} MiB")
    print(f"relight submit: {ours_s * 1000:.0f} ms, {ours_mib:.0f} MiB; {stock_s / ours_s:.0f} times faster")
    return stock_s / ours_s >= 50 and ours_mib < 30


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


def peak_mib_holding_all(daemon: Daemon) -> float:
    released = 'relight_submissions{state="released"}'
    expect(wait_for(lambda: daemon.metrics().get(released) == DRIVERS, 300, 1), "it never held them all")
    time.sleep(5)  # each driver is looked at again once it has been pending for a moment
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    stop(daemon.process)
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def drivers(plane: Plane) -> bool:
    with Bench(plane, direct=True) as bench, ThreadPoolExecutor(16) as pool:
        daemon = serve(bench)
        expect(set(pool.map(lambda n: daemon.submit(f"job-{n}")[0], range(DRIVERS))) == {201}, "some were refused")
        peaks = {"that it submitted": peak_mib_holding_all(daemon)}
        peaks["after a restart"] = peak_mib_holding_all(serve(bench))
        with bench.journal("empty-journal"):
            peaks["from another journal"] = peak_mib_holding_all(serve(bench))
    for case, mib in peaks.items():
        print(f"the daemon's peak with {DRIVERS:,} drivers {case}: {mib:.0f} MiB")
    return max(peaks.values()) <= 100


def main() -> int:
    measures: dict[str, Callable[[Plane], bool]] = {each.__name__: each for each in (submit, takeover, drivers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=measures)
    only = parser.parse_args().only
    with Plane() as plane:
        missed = [name for name, measure in measures.items() if only in (None, name) and not measure(plane)]
    if missed:
        print(f"missed the goal of: {', '.join(missed)}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
