"""Makes the fixture of a binary's journal format: a submission in every state, and the objects that they left.

Usage: python3 -m tools.journal_fixture [BINARY]
"""

import getpass
import json
import shlex
import socket
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from tests.support import tools
from tests.support.bench import DRIVER, Bench, expect, is_conf_create, is_gate_lift, is_pod_create, is_pod_delete
from tests.support.journals import CLUSTER, FOLDER, NAMESPACE, STATES
from tests.support.plane import Json, Plane, stop, wait_for
from tests.support.quotas import WAIT, set_quota, used
from tests.support.stock import driver_pod, leave_driver


def anonymous(bench: Bench, binary: Path) -> Path:
    """The binary, run as nobody@worker. Each step replaces the process, so a kill reaches the binary."""
    inner = 'hostname worker && exec unshare --map-user=65534 --map-group=65534 "$@"'
    command = shlex.join(["unshare", "--map-root-user", "--uts", "sh", "-c", inner, "sh", str(binary)])
    script = bench.file("anonymous", f'#!/bin/sh\nexec {command} "$@"\n')
    script.chmod(0o755)
    return script


def settings(name: str) -> tuple[str, ...]:
    """A Secret and a claim are among its objects. No file is named, since its path would be journaled."""
    volume = "spark.kubernetes.driver.volumes.persistentVolumeClaim.scratch"
    return (
        f"spark.relight.id={name}",
        f"spark.kubernetes.driver.pod.name={name.replace('_', '-')}",
        "spark.kubernetes.authenticate.driver.oauthToken=example-token",
        f"{volume}.mount.path=/scratch",
        f"{volume}.options.claimName=OnDemand",
        f"{volume}.options.storageClass=fast",
        f"{volume}.options.sizeLimit=1Gi",
    )


def submit(bench: Bench, name: str) -> Json:
    bench.submit(*settings(name))
    return bench.plane.must("GET", f"{bench.api}/pods/{name.replace('_', '-')}")


def reach_every_state(bench: Bench) -> None:
    """Each submission's id is the state that it is left in."""
    submit(bench, "released")
    bench.set_status(submit(bench, "running"), "Running", {DRIVER: None})
    bench.set_status(submit(bench, "succeeded"), "Succeeded", {DRIVER: 0})
    bench.set_status(submit(bench, "failed"), "Failed", {DRIVER: 7})
    bench.delete(submit(bench, "lost"))
    submit(bench, "cancelled")
    bench.ok("cancel", "cancelled")
    bench.interrupt(is_gate_lift, False, *settings("rolled_back"), "spark.relight.onInterrupt=rollback")
    leave_driver(bench, driver_pod("stock"), "service", "conf")
    bench.recover()

    bench.interrupt(is_pod_create, False, *settings("accepted"))
    bench.interrupt(is_conf_create, False, *settings("created"))
    bench.interrupt(is_gate_lift, False, *settings("provisioned"))
    submit(bench, "rolling_back")
    bench.kill_at(is_pod_delete, False, "cancel", "rolling_back")
    set_quota(bench, {"pods": "99"})
    set_quota(bench, {"pods": used(bench)["pods"]})
    waiting = bench.start("submit", *bench.arguments(*settings("queued"), *WAIT))
    wait_for(lambda: "Waiting for quota" in bench.output(waiting), 60)
    stop(waiting)
    found = {row["id"]: row["state"] for row in bench.history() if row["origin"] != "foreign"}
    expect(found == {state: state for state in ("queued", *STATES)}, f"the states are {found}")


def settled_objects(bench: Bench) -> list[Json]:
    """Once the garbage collector has taken what deleted pods owned."""

    def if_settled() -> list[Json]:
        objects = bench.plane.objects(bench.namespace)
        owners = {owner["uid"] for item in objects for owner in item["metadata"].get("ownerReferences", [])}
        return objects if owners <= {item["metadata"]["uid"] for item in objects} else []

    objects: list[Json] = wait_for(if_settled, 60)
    for item in objects:
        for made_by_the_server in "managedFields", "resourceVersion", "creationTimestamp", "generation":
            item["metadata"].pop(made_by_the_server, None)
    return objects


def save(bench: Bench) -> Path:
    history = bench.history()
    journal = Path(bench.env["RELIGHT_JOURNAL"])
    with closing(sqlite3.connect(journal)) as database:
        (number,) = database.execute("PRAGMA user_version").fetchone()
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    lists = {"history": history, "objects": settled_objects(bench)}
    one_a_line = {name: ",\n".join(map(json.dumps, items)) for name, items in lists.items()}
    text = "{" + ",\n".join(f'"{name}": [\n{lines}\n]' for name, lines in one_a_line.items()) + "}\n"
    files = {".db": journal.read_bytes(), ".json": text.encode()}
    for private in str(bench.plane.dir), str(Path.home()), f"{getpass.getuser()}@", f"@{socket.gethostname()}":
        expect(not any(private.encode() in content for content in files.values()), f"the fixture holds {private}")
    for suffix, content in files.items():
        (FOLDER / f"format-{number}{suffix}").write_bytes(content)
    return FOLDER / f"format-{number}.db"


def main() -> None:
    binary = Path(sys.argv[1]).absolute() if len(sys.argv) > 1 else tools.BINARY
    with Plane(collector=True) as plane, Bench(plane, namespace=NAMESPACE) as bench:
        bench.binary = anonymous(bench, binary)
        bench.env["RELIGHT_CLUSTER"] = CLUSTER
        reach_every_state(bench)
        print(f"Wrote {save(bench).relative_to(tools.ROOT)} and its .json")


if __name__ == "__main__":
    main()
