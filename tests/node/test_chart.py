"""The image under the chart, with a real volume and a read-only root."""

from tests.node.rig import artifacts
from tests.node.rig.case import UNTIL_STOPPED, shell, shell_driver
from tests.node.rig.chart import POD, ChartTest
from tests.support.bench import DRIVER
from tests.support.daemon import SUBMIT


class Chart(ChartTest):
    def submit(self, api, identity, script):
        """Returns the driver's pod, once the daemon has seen it start."""
        settings = [
            word for word in shell_driver(self.bench, "") if "podTemplateFile" not in word and ".id=" not in word
        ]
        name = f"spark.kubernetes.driver.pod.name={identity}"
        request = {
            "submission_id": identity,
            "spark_submit_args": self.bench.arguments(*settings, name),
            "driver_pod_template": {"spec": {"containers": [shell(DRIVER, script)]}},
        }
        status, reply = api.call("POST", SUBMIT, request)
        self.assertEqual(status, 201, reply)
        path = f"{self.bench.api}/pods/{identity}"
        self.until(lambda: self.plane.must("GET", path)["status"]["phase"] != "Pending", "the driver's start")
        self.until(lambda: self.plane.must("GET", f"{path}/log"), "the driver's log")
        return self.plane.must("GET", path)

    def await_states(self, **states):
        self.until(lambda: {key: row["state"] for key, row in self.history().items()} == states, str(states))

    def expect_no_restart(self):
        self.assertEqual(self.daemon_pod()["status"]["containerStatuses"][0]["restartCount"], 0)

    def test_with_its_defaults_it_submits_and_its_journal_outlives_its_pod(self):
        self.deploy()
        mounts = {line.split()[1]: line.split() for line in self.in_pod("cat", "/proc/mounts").splitlines()}
        self.assertRegex(mounts["/"][3], "^ro,")
        self.assertRegex(" ".join(mounts["/var/lib/relight"]), r"^/dev/loop\d+ \S+ ext4 rw,")
        with self.api() as api:
            self.submit(api, "early", "echo no such table; exit 3")
            driver = self.submit(api, "late", UNTIL_STOPPED)
        self.await_states(early="failed", late="running")
        self.expect_no_restart()

        self.plane.must("DELETE", f"{self.bench.api}/pods/early")
        self.plane.must("DELETE", f"{self.bench.api}/pods/{POD}")
        self.signal(driver, "TERM")
        self.await_ready()
        self.await_states(early="failed", late="succeeded")
        self.assertEqual(self.in_pod("relight", "logs", "early"), "no such table\n")
        self.assertEqual(self.in_pod("stat", "--format=%a %u", "/var/lib/relight/journal.db"), "600 65532\n")
        self.expect_no_restart()

    def test_retention_and_backups_need_no_writable_root(self):
        self.deploy("extraArgs={--retain=1s}")
        with self.api() as api:
            self.submit(api, "old", "echo done")
        log = f"{self.bench.api}/pods/{POD}/log"
        self.until(lambda: "--retain removed the history of 1" in str(self.plane.must("GET", log)), "the removal")
        self.in_pod("relight", "backup", "/var/lib/relight/copy.db")
        self.in_pod("relight", "recover", "--dry-run")
        self.expect_no_restart()

    def test_an_upgrade_from_the_last_release_keeps_its_history_its_token_and_its_drivers(self):
        release = artifacts.release()
        self.cluster.load(release / "image.tar")
        self.deploy(f"image.tag={artifacts.RELEASE}", chart=release / "chart")
        with self.api(tls=False) as api:
            self.submit(api, "ended", "echo done")
            driver = self.submit(api, "running", UNTIL_STOPPED)
        self.await_states(ended="succeeded", running="running")
        self.assertNotIn("cause", self.history()["ended"])
        self.plane.must("DELETE", f"{self.bench.api}/pods/ended")
        token = self.secret("relight-token", "token")

        self.deploy()
        self.assertEqual(self.secret("relight-token", "token"), token)
        self.signal(driver, "TERM")
        with self.api() as api:
            self.submit(api, "new", "echo no such table; exit 3")
        self.await_states(ended="succeeded", running="succeeded", new="failed")
        self.assertEqual(self.history()["new"]["cause"], "application_error")
        self.expect_no_restart()
