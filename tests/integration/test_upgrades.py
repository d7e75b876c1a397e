"""A journal of every format that there has been, with a submission in every state."""

import json
import re
import sqlite3
import unittest
from contextlib import closing

from tests.support import tools
from tests.support.bench import DRIVER, Bench, gates, missing_parts, shared_plane
from tests.support.journals import FOLDER, NAMESPACE, install_journal, recorded, revive, states_of
from tests.support.plane import COLLECTIONS, wait_for

FORMATS = range(1, len(list((tools.ROOT / "migrations").glob("*.sql"))) + 1)
AFTER_RECOVERY = {
    "queued": "rolled_back",
    "accepted": "released",
    "created": "released",
    "provisioned": "released",
    "rolling_back": "cancelled",
}


def tables_of(path):
    """Every row of every table, as a mapping from column to value. The file's log must be empty."""
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        database.row_factory = sqlite3.Row
        names = [row["name"] for row in database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
        return {name: [dict(row) for row in database.execute(f"SELECT * FROM {name}")] for name in names}


def format_of(path):
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


class Fixtures(unittest.TestCase):
    def test_every_migration_has_a_fixture_with_every_state(self):
        header = (tools.ROOT / "include/relight/state.hpp").read_text()
        self.assertEqual(
            set(re.findall(r'"(\w+)"', re.search(r"state_names =.*?\{(.*?)\}", header, re.S)[1])),
            set(states_of(FORMATS[-1])),
        )
        for number in FORMATS:
            path = FOLDER / f"format-{number}.db"
            self.assertTrue(path.exists(), f"{path.name} is missing; make it with: python3 -m tools.journal_fixture")
            self.assertEqual(format_of(path), number)
            self.assertEqual({row["state"] for row in tables_of(path)["starts"]}, set(states_of(number)))


class Upgrades(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.plane = shared_plane(tools.KUBERNETES, False, True)

    def assert_holds(self, rows, old_rows):
        """Later formats may add fields."""
        self.assertCountEqual([{key: row[key] for key in old_rows[0]} for row in rows] if old_rows else [], old_rows)

    def test_each_opens_whole(self):
        for number in FORMATS:
            with self.subTest(format=number), Bench(self.plane) as bench:
                install_journal(bench, number)
                old, journal = tables_of(FOLDER / f"format-{number}.db"), bench.dir / "journal.db"
                self.expect_readable(bench, number, old)
                bench.env["RELIGHT_CLUSTER"] = "another"  # so that it migrates, and changes no submission
                bench.recover("--retain", "36500d")
                self.assertEqual(format_of(journal), FORMATS[-1])
                migrated = tables_of(journal)
                for row in old["starts"]:
                    row.pop("cause_code", None)  # format 5 derives it from the reason
                for table in "starts", "plans", "details", "history", "used_collections":
                    self.assert_holds(migrated[table], old[table])
                self.expect_readable(bench, number, old)

    def expect_readable(self, bench, number, old):
        self.assert_holds(bench.history(), recorded(number)["history"])
        causes = {row["state"]: row["cause"] for row in bench.history() if row["origin"] == "cli" and row["cause"]}
        known = {"failed": "application_error", "lost": "deleted"} if number >= 5 else {}
        certain = {"rolled_back": "interrupted", "cancelled": "cancelled"}
        self.assertEqual(causes, {"failed": "unknown", "lost": "unknown"} | certain | known)
        (start,) = [row["number"] for row in old["starts"] if row["id"] == "failed"]
        status = json.loads(bench.ok("status", "failed", "-o", "json"))
        self.assertEqual(
            [(entry["state"], entry["reason"]) for entry in status["timeline"]],
            [(entry["state"], entry["reason"]) for entry in old["history"] if entry["start"] == start],
        )
        self.assertEqual(status["job"]["main_class"], "Pi")

    def test_each_is_recovered(self):
        for number in FORMATS:
            with self.subTest(format=number), Bench(self.plane, namespace=NAMESPACE) as bench:
                self.empty(bench)
                revive(bench, number)
                before = {pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in self.plane.pods(NAMESPACE)}
                bench.recover()
                states = {row["id"]: row["state"] for row in bench.history() if row["origin"] == "cli"}
                self.assertEqual(states, {state: AFTER_RECOVERY.get(state, state) for state in states_of(number)})

                objects = self.plane.objects(NAMESPACE)
                pods = {item["metadata"]["name"]: item for item in objects if item["kind"] == "Pod"}
                self.assertEqual(set(pods), set(before) - {"rolling-back"} | {"accepted"})
                for name, pod in pods.items():
                    self.assertEqual((gates(pod), missing_parts(pod, objects)), ([], []), name)
                    self.assertEqual(pod["metadata"]["uid"], before.get(name, pod["metadata"]["uid"]), name)

                bench.set_status(pods["running"], "Succeeded", {DRIVER: 0})
                bench.ok("wait", "running")
                with bench.no_writes("a repeat of an id that ended before the upgrade"):
                    code, output = bench.run("submit", *bench.arguments("spark.relight.id=failed"))
                self.assertEqual(code, 1, output)
                self.assertRegex(output, r"(?s)exit code: 7\n.*Nothing ran")

    def empty(self, bench):
        for item in self.plane.objects(NAMESPACE):
            path = f"{bench.api}/{COLLECTIONS[item['kind']]}/{item['metadata']['name']}"
            self.plane.call("DELETE", f"{path}?gracePeriodSeconds=0")
        self.assertTrue(wait_for(lambda: not self.plane.objects(NAMESPACE), 30))
