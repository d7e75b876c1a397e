"""Relight beside stock spark-submit, the API server's floor and a warm JVM."""

import statistics
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support import tools
from tests.support.bench import Bench, expect
from tests.support.daemon import Daemon
from tests.support.packages import unpacked_tarball
from tests.support.plane import Plane, free_port

from .measuring import CLIENTS, Floor, admin_of, cpu_seconds, mebibytes, per_second, seconds, submitter_to

ROUND = 500


def runner_of(bench: Bench, *words: str | Path) -> Callable[[], bytes]:
    env = {**bench.env, "SPARK_HOME": str(tools.spark_home()), "SPARK_LOCAL_IP": "127.0.0.1"}
    return lambda: subprocess.run(words, env=env, capture_output=True, check=True).stderr


def peak_mebibytes(bench: Bench, *words: str | Path) -> float:
    return int(runner_of(bench, "time", "-f", "%M", *words)().split()[-1]) / 1024


def submit(plane: Plane) -> bool:
    """Relight's commands take turns, so that each meets the same machine."""
    with Bench(plane, direct=True) as bench:
        plain, bundled = bench.arguments(), (unpacked_tarball() / "bin" / "relight", "submit")
        options = plain[: -len(bench.app)]
        commands: dict[str, list[str | Path]] = {
            "relight submit": [bench.binary, "submit", *plain],
            "from the tarball": [*bundled, *plain],
            "with a local job.py": [*bundled, *options, bench.file("job.py", "print('hello')\n" * 500)],
            "with --packages": [*bundled, "--packages", "org.apache.hadoop:hadoop-aws:3.4.1", *plain],
        }
        stock: list[str | Path] = [tools.spark_home() / "bin" / "spark-submit", *plain]
        stock_mib, ours_mib = (peak_mebibytes(bench, *words) for words in (stock, commands["relight submit"]))
        stock_s = statistics.median(seconds(runner_of(bench, *stock)) for _ in range(3))
        turns = [[seconds(runner_of(bench, *words)) for words in commands.values()] for _ in range(51)]
    medians = [statistics.median(times) for times in zip(*turns, strict=True)]
    print(f"stock spark-submit: {stock_s * 1000:.0f} ms, {stock_mib:.0f} MiB; relight submit: {ours_mib:.0f} MiB")
    for name, median in zip(commands, medians, strict=True):
        print(f"{name}: {median * 1000:.1f} ms; {stock_s / median:.0f} times faster")
    built_s, bundled_s, *others = medians
    print("a local job.py, and --packages:", *(f"{other / bundled_s:.2f}" for other in others), "times a plain submit")
    return stock_s / built_s >= 100 and stock_s / bundled_s >= 130 and max(others) <= 1.2 * bundled_s and ours_mib < 30


def warm_jvm(bench: Bench) -> tuple[float, float, float]:
    """Submissions a second, CPU seconds for each, and peak MiB."""
    warm_up, measured = 4 * ROUND, 2 * ROUND
    namespaces, admin = [f"spark-{number}" for number in range(warm_up + measured)], admin_of(bench.plane)
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(lambda name: admin.write("POST", "/api/v1/namespaces", {"metadata": {"name": name}}), namespaces))
    command = [
        "java",
        "-cp",
        f"{tools.spark_home()}/jars/*",
        str(Path(__file__).parent / "WarmSpark.java"),
        str(CLIENTS),
    ]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=bench.env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True) as jvm:

        def submit_to(names: list[str]) -> None:
            print(*names, file=jvm.stdin, flush=True)
            expect("done\n" in (jvm.stdout or []), "the JVM failed")

        submit_to(namespaces[:warm_up])
        cpu_before = cpu_seconds(jvm.pid)
        rate = measured / seconds(lambda: submit_to(namespaces[warm_up:]))
        return rate, (cpu_seconds(jvm.pid) - cpu_before) / measured, mebibytes(jvm.pid)


def daemon(plane: Plane, *options: str, token: str | None = None) -> bool:
    with Bench(plane, direct=True) as bench:
        served = Daemon(bench, free_port(), "-n", bench.namespace, *options)
        served.headers = {"Authorization": f"Bearer {token}"} if token else {}
        served.await_ready()
        ours, floor, pid = submitter_to(served, token), Floor(bench).submit, served.process.pid
        for warming in (floor, ours):
            per_second(warming, ROUND)
        cpu_before = cpu_seconds(pid)
        rates = [(per_second(ours, ROUND), per_second(floor, ROUND)) for _ in range(3)]
        cpu, mib = (cpu_seconds(pid) - cpu_before) / (ROUND * len(rates)), mebibytes(pid)
        latencies = [(seconds(ours), seconds(floor)) for _ in range(101)]
        jvm_rate, jvm_cpu, jvm_mib = warm_jvm(bench)
    rate, floor_rate = map(statistics.median, zip(*rates, strict=True))
    latency, floor_latency = map(statistics.median, zip(*latencies, strict=True))
    print(
        *options, f"the daemon: {rate:.0f}/s, {latency * 1000:.1f} ms alone, {cpu * 1000:.2f} ms of CPU, {mib:.0f} MiB"
    )
    print(f"the floor: {floor_rate:.0f}/s, {floor_latency * 1000:.1f} ms alone")
    print(f"the warm JVM: {jvm_rate:.0f}/s, {jvm_cpu * 1000:.2f} ms of CPU, {jvm_mib:.0f} MiB")
    near_the_floor = rate >= 0.8 * floor_rate and latency <= 1.5 * floor_latency
    return near_the_floor and rate >= 1.5 * jvm_rate and cpu <= jvm_cpu / 8 and mib <= jvm_mib / 20


def daemon_with_callers(plane: Plane) -> bool:
    return daemon(plane, "--kubernetes-auth", token=plane.tokens["admin"])
