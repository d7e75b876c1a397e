"""Real Airflow runs the recipe of docs/schedulers.md. It is slow to start, so one DAG run shows every case."""

import os
import signal
import sqlite3
import subprocess
from contextlib import closing, suppress

from tests.support import tools
from tests.support.bench import DRIVER, BenchTest, gates
from tests.support.plane import wait_for

PATIENCE_S = 300
DAG = """
import datetime, shlex
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

ID = "{{ ti.dag_id }}/{{ ti.task_id }}/{{ run_id }}/{{ ti.map_index }}/{{ ti.max_tries }}"
TRY = "{{ ti.task_id }}-{{ ti.try_number }}"

def spark(name, retries):
    command = ["spark-submit", "--conf", f"spark.relight.id={ID}", "--conf", "spark.relight.rerun=failed",
               "--conf", f"spark.kubernetes.driver.label.task={name}", *ARGUMENTS]
    return BashOperator(task_id=name, retries=retries, retry_delay=datetime.timedelta(0), cwd=FOLDER,
                        env={"RELIGHT_JOURNAL": f"{FOLDER}/{TRY}.db"}, append_env=True,
                        bash_command=f"echo $$ >{TRY}.pid; exec {shlex.join(command)} >{TRY}.log 2>&1")

with DAG("etl"):
    pause = BashOperator(task_id="pause", cwd=FOLDER, bash_command="until test -e go; do sleep 0.1; done")
    spark("succeeds", 0) >> spark("killed", 1) >> pause >> spark("fails", 0)
"""


class Airflow(BenchTest):
    direct = True

    def setUp(self):
        super().setUp()
        self.home = self.bench.dir / "airflow"
        (self.home / "dags").mkdir(parents=True)
        settings = f"FOLDER, ARGUMENTS = {str(self.bench.dir)!r}, {self.bench.arguments(wait=True)!r}"
        (self.home / "dags" / "etl.py").write_text(settings + DAG)
        self.bench.env |= {
            "PATH": f"{self.bench.binary.parent}:{tools.airflow_bin()}:{os.environ['PATH']}",
            "AIRFLOW_HOME": str(self.home),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        }
        self.airflow("db", "migrate")

    def airflow(self, *words):
        result = subprocess.run(["airflow", *words], env=self.bench.env, capture_output=True, text=True)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def start_dag(self):
        with open(self.home / "log", "w") as log:
            self.dag_run = subprocess.Popen(
                ["airflow", "dags", "test", "etl"], env=self.bench.env, stdout=log, stderr=log, start_new_session=True
            )
        self.addCleanup(self.stop_dag)

    def stop_dag(self):
        (self.bench.dir / "go").touch()
        for file in self.bench.dir.glob("*.pid"):  # BashOperator gives each try a session of its own
            with suppress(OSError), open(f"/proc/{int(file.read_text())}/cmdline") as command:
                if self.bench.namespace in command.read():
                    os.kill(int(file.read_text()), signal.SIGKILL)
        self.dag_run.kill()
        self.dag_run.wait()

    def until(self, condition):
        wait_for(lambda: condition() or self.dag_run.poll() is not None, PATIENCE_S, 0.2)
        logs = [*self.bench.dir.glob("*.log"), self.home / "log"]
        self.assertTrue(condition(), "\n".join(log.read_text()[-3000:] for log in logs))

    def drivers(self, task):
        return [pod for pod in self.plane.pods(self.bench.namespace) if pod["metadata"]["labels"]["task"] == task]

    def awaited_driver(self, task, number):
        """The released driver that this try of the task waits for."""
        log = self.bench.dir / f"{task}-{number}.log"
        self.until(lambda: log.exists() and "Waiting for" in log.read_text())
        (pod,) = (pod for pod in self.drivers(task) if f"pod name: {pod['metadata']['name']}" in log.read_text())
        self.assertEqual(gates(pod), [])
        return pod

    def tasks(self):
        with closing(sqlite3.connect(self.home / "airflow.db", timeout=60)) as database:
            rows = database.execute("SELECT task_id, state, try_number FROM task_instance")
            return {task: (state, tries) for task, state, tries in rows}

    def test_success_retry_after_a_kill_clear_and_failure(self):
        self.start_dag()
        first = self.awaited_driver("succeeds", 1)
        self.bench.set_status(first, "Succeeded", {DRIVER: 0})

        survivor = self.awaited_driver("killed", 1)
        os.kill(int((self.bench.dir / "killed-1.pid").read_text()), signal.SIGKILL)
        self.assertEqual(self.awaited_driver("killed", 2)["metadata"]["uid"], survivor["metadata"]["uid"])
        self.assertEqual(len(self.drivers("killed")), 1)
        self.bench.set_status(survivor, "Succeeded", {DRIVER: 0})

        self.until(lambda: self.tasks()["pause"][0] == "running")
        self.assertEqual(self.tasks()["succeeds"], ("success", 1))
        self.airflow("tasks", "clear", "etl", "--task-regex", "succeeds", "--yes")
        (self.bench.dir / "go").touch()

        # Airflow now has two tasks to run, one at a time, in an order of its own.
        ends = {("succeeds", 2): ("Succeeded", {DRIVER: 0}), ("fails", 1): ("Failed", {DRIVER: 3})}
        while ends:
            self.until(lambda: self.begun(ends))
            attempt = self.begun(ends)[0]
            self.bench.set_status(self.awaited_driver(*attempt), *ends.pop(attempt))
        self.dag_run.wait(PATIENCE_S)

        self.assertEqual(len(self.drivers("succeeds")), 2)
        self.assertEqual(
            self.tasks(),
            {"succeeds": ("success", 2), "killed": ("success", 2), "pause": ("success", 1), "fails": ("failed", 1)},
        )

    def begun(self, tries):
        return [(task, number) for task, number in tries if (self.bench.dir / f"{task}-{number}.log").exists()]
