"""What people type: slips, other names for a submission, several cancels, and pipes."""

import json
import os
import subprocess

from tests.support.bench import DRIVER, BenchTest, app_id


class Everyday(BenchTest):
    def submit(self, name, *settings):
        self.bench.submit(f"spark.relight.id={name}", f"spark.kubernetes.driver.pod.name={name}-driver", *settings)
        return self.plane.must("GET", f"{self.bench.api}/pods/{name}-driver")

    def states(self):
        return {row["id"]: row["state"] for row in self.bench.history()}

    def test_an_unknown_word_is_named_with_the_nearest_that_is_known(self):
        for words, expected in (
            (("rerun", "good"), '"rerun" is not a command'),
            (("stauts", "good"), '"stauts" is not a command; did you mean status?'),
            (("help", "histroy"), "did you mean history?"),
            (
                ("history", "--unfinshed"),
                '"--unfinshed" is not an option of `relight history`; did you mean --unfinished?',
            ),
            (("status", "--namspace=etl", "good"), "did you mean --namespace?"),
            (("submit", "--pyfiles", "a.py"), "did you mean --py-files?"),
        ):
            code, output = self.bench.run(*words)
            self.assertEqual(code, 2, output)
            self.assertIn(expected, output)
        for words in ("xylophone",), ("rerun", "good"), ("cancel", "--force"), ("history", "--running"):
            self.assertNotIn("did you mean", self.bench.run(*words)[1])
        self.assertIn("options go after the command", self.bench.run("-n", "etl", "status", "good")[1])

    def test_an_id_may_be_a_commands_name(self):
        for identity in "a", "backup", "history":
            self.submit(identity)
        self.bench.ok("cancel", "a", "backup", "history")
        self.assertEqual(set(self.states().values()), {"cancelled"})

    def test_all_namespaces_are_searched_for_a_pod_and_an_application_id(self):
        metadata = self.submit("a")["metadata"]
        with self.bench.journal("empty-journal"):
            for target in metadata["name"], metadata["labels"]["spark-app-selector"]:
                self.assertEqual(json.loads(self.bench.ok("status", "-A", target, "-o", "json"))["id"], "a")

    def test_help_is_a_command(self):
        for words in (), ("cancel",), ("submit",):
            self.assertEqual(self.bench.ok("help", *words), self.bench.ok(*words, "--help"))

    def test_status_takes_other_names_and_says_how_to_reach_the_ui(self):
        first = self.submit("a", "spark.ui.port=4050")
        self.submit("b", "spark.ui.enabled=false")

        def shown(target):
            return json.loads(self.bench.ok("status", target, "-n", self.bench.namespace, "-o", "json"))

        self.assertEqual([shown(target)["id"] for target in ("a-driver", app_id(first), "pi")], ["a", "a", "b"])
        self.assertIn(f"kubectl port-forward -n {self.bench.namespace} a-driver 4050", self.bench.ok("status", "a"))
        self.assertIsNone(shown("b")["spark_ui"])
        with self.bench.journal("empty-journal"):
            self.assertEqual([shown(target)["id"] for target in ("a-driver", app_id(first))], ["a", "a"])
        self.assertEqual(self.bench.run("cancel", "pi", "-n", self.bench.namespace)[0], 2)
        self.bench.env["KUBECONFIG"] = "/nonexistent"
        self.assertEqual(shown("pi")["id"], "b")

    def test_cancel_takes_several_ids_or_filters(self):
        pods = {name: self.submit(name, f"spark.kubernetes.driver.label.team={name < 'd'}") for name in "abcde"}
        self.bench.set_status(pods["e"], "Succeeded", {DRIVER: 0})
        self.bench.ok("wait", "e")
        self.assertEqual([row["id"] for row in self.bench.history("--unfinished")], list("dcba"))
        with self.bench.no_writes("a dry run, or a cancel with bad input"):
            for words in (), ("a", "absent"), ("a", "--app", "pi"):
                self.assertEqual(self.bench.run("cancel", "-n", self.bench.namespace, *words)[0], 2, words)
            self.assertEqual(self.bench.ok("cancel", "--app", "pi", "--dry-run").count("would be cancelled"), 4)
        self.assertEqual(
            [row["id"] for row in json.loads(self.bench.ok("cancel", "a", "b-driver", "-o", "json"))], ["a", "b"]
        )
        self.assertEqual(self.bench.ok("cancel", "--label", "team=True"), f"{self.bench.namespace}/c: cancelled\n")
        self.assertEqual(self.states(), dict.fromkeys("abc", "cancelled") | {"d": "released", "e": "succeeded"})

    def test_a_closed_pipe_ends_a_command_silently_and_does_not_stop_a_submission(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)

        def run(*words, **streams):  # SIGPIPE stays ignored, as under systemd
            return subprocess.run(
                [self.bench.binary, *words], env=self.bench.env, restore_signals=False, timeout=60, **streams
            )

        self.assertEqual(
            run("submit", *self.bench.arguments("spark.relight.id=a"), stdout=writer, stderr=writer).returncode, 0
        )
        for words in (
            ("history",),
            ("status", "a"),
            ("sql", "SELECT 1"),
            ("submit", "--dry-run", *self.bench.arguments()),
        ):
            done = run(*words, stdout=writer, stderr=subprocess.PIPE)
            self.assertEqual((done.returncode, done.stderr), (141, b""), words)
