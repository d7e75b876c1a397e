"""Kills a submission halfway on a real API server, and recovers it. Run it with `./dev demo`."""

import signal
import sys

from tests.support import tools
from tests.support.bench import Bench, gates, is_conf_create, missing_parts, names
from tests.support.plane import Plane

ID = "nightly-report"


def say(text: str) -> None:
    print(f"\n== {text}", flush=True)


def show_cluster(bench: Bench) -> None:
    pod, objects = bench.pod(), bench.plane.objects(bench.namespace)
    print(f"exists:   {', '.join(names(objects))}")
    print(f"missing:  {', '.join(missing_parts(pod, objects)) or 'nothing'}")
    print(f"held by:  {', '.join(gates(pod)) or 'nothing'}")


def show_command(bench: Bench, *words: str) -> None:
    print("$ relight", *words, flush=True)
    print(bench.ok(*words), end="", flush=True)


def main() -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the servers are stopped
    say(f"Starting etcd and kube-apiserver {tools.KUBERNETES} on loopback")
    with Plane() as plane, Bench(plane) as bench:
        say("Submitting a Spark application, and killing the submitter with SIGKILL as it creates the ConfigMap")
        print(f"$ relight submit --conf spark.relight.id={ID} ...")
        bench.interrupt(is_conf_create, False, f"spark.relight.id={ID}")
        print("Killed")

        say("The driver is stuck: it cannot start without its ConfigMap. After spark-submit, it would stay so")
        show_cluster(bench)

        say("Any later process can finish the submission from the journal")
        show_command(bench, "recover", "-n", bench.namespace)
        bench.expect_complete()
        show_cluster(bench)

        say("It is all on the record")
        show_command(bench, "status", ID)


if __name__ == "__main__":
    main()
