"""The journals of tests/fixtures, and a way to bring one back to life on a new control plane."""

import json
import shutil
import sqlite3
import time
from contextlib import closing

from . import tools
from .bench import Bench
from .plane import COLLECTIONS, MERGE, Json

FOLDER = tools.ROOT / "tests" / "fixtures" / "journals"
CLUSTER = "fixture"
NAMESPACE = "upgrades"
UNFINISHED = "accepted", "created", "provisioned", "released", "running", "rolling_back"
STATES = *UNFINISHED, "succeeded", "failed", "lost", "rolled_back", "cancelled"


def states_of(number: int) -> tuple[str, ...]:
    return ("queued", *STATES) if number >= 6 else STATES


def recorded(number: int) -> Json:
    """The `history` that the format's own release printed, and the `objects` that were then in the cluster."""
    return json.loads((FOLDER / f"format-{number}.json").read_text())


def install_journal(bench: Bench, number: int) -> None:
    shutil.copyfile(FOLDER / f"format-{number}.db", bench.env["RELIGHT_JOURNAL"])
    bench.env["RELIGHT_CLUSTER"] = CLUSTER


def revive(bench: Bench, number: int) -> None:
    """Creates the objects again. A server picks UIDs itself, so the journal gets the new ones, and today's times."""
    install_journal(bench, number)
    uids: dict[str, str] = {}
    for item in sorted(recorded(number)["objects"], key=lambda item: item["kind"] != "Pod"):
        old_uid = item["metadata"].pop("uid")
        for owner in item["metadata"].get("ownerReferences", []):
            owner["uid"] = uids[owner["uid"]]
        collection = f"{bench.api}/{COLLECTIONS[item['kind']]}"
        uids[old_uid] = bench.plane.must("POST", collection, item)["metadata"]["uid"]
        if item["kind"] == "Pod":
            bench.plane.must(
                "PATCH", f"{collection}/{item['metadata']['name']}/status", {"status": item["status"]}, MERGE
            )
    with closing(sqlite3.connect(bench.env["RELIGHT_JOURNAL"])) as database, database:
        for old, new in uids.items():
            database.execute(
                "UPDATE starts SET pod_uid = replace(pod_uid, :old, :new), objects = replace(objects, :old, :new)",
                {"old": old, "new": new},
            )
        (latest,) = database.execute("SELECT max(accepted_at) FROM starts").fetchone()
        for column in (
            "accepted_at",
            "resume_deadline",
            "released_at",
            "ended_at",
            *(["quota_deadline"] if number >= 6 else []),
        ):
            database.execute(f"UPDATE starts SET {column} = {column} + ?", [int(time.time() * 1000) - latest])
