"""The .deb under apt, and its unit under systemd, by the steps of docs/deploying.md."""

import json
import shlex

from tests.node.rig import artifacts
from tests.node.rig.case import UNTIL_STOPPED, NodeTest, shell_driver
from tests.node.rig.guest import API_SERVER

UNIT = "relight@airflow"
APT = "DEBIAN_FRONTEND=noninteractive apt-get -y -qq"


class Deb(NodeTest):
    def as_airflow(self, *words):
        return self.guest.run(shlex.join(["runuser", "--login", "airflow", "--command", shlex.join(words)]))

    def install(self):
        self.guest.write("/tmp/relight.deb", artifacts.packaged("*.deb").read_bytes())
        self.guest.run(f"{APT} install /tmp/relight.deb")
        self.guest.run("useradd --create-home airflow")
        self.addCleanup(self.guest.run, f"systemctl disable --now {UNIT} || true; userdel --force --remove airflow")
        self.as_airflow("install", "-D", "/etc/kubernetes/kubeconfig", ".kube/config")

    def state(self):
        return json.loads(self.as_airflow("relight", "history", "-o", "json"))[0]["state"]

    def property(self, name):
        return self.guest.run(f"systemctl show --value --property={name} {UNIT}").strip()

    def http_status(self, token):
        header = f'-H "Authorization: Bearer {token}"'
        curl = f"curl -so /dev/null -w '%{{http_code}}' {header} http://127.0.0.1:8480/api/v1/submissions || true"
        return self.guest.run(curl)

    def test_its_daemon_records_its_users_driver_and_is_restarted(self):
        bench, guest = self.bench, self.guest
        self.install()
        self.assertEqual(self.property("ActiveState"), "inactive")
        guest.run(f"mkdir -p /etc/relight; echo 'RELIGHT_OPTIONS=-n {bench.namespace}' > /etc/relight/airflow.env")
        guest.run(f"systemctl enable --now {UNIT}")
        self.until(lambda: self.http_status("$(cat /var/lib/relight/airflow/token)") == "200", "the daemon's answer")
        self.assertEqual(self.http_status("wrong"), "401")

        bench.url = f"https://{API_SERVER}"
        arguments = bench.arguments(*shell_driver(bench, UNTIL_STOPPED))
        guest.run(f"mkdir -p {bench.dir}")
        guest.write(f"{bench.dir}/driver.yaml", (bench.dir / "driver.yaml").read_bytes())
        self.as_airflow("/usr/libexec/relight/spark-submit", *arguments)
        self.until(lambda: self.state() == "running", "the daemon's record of the start")
        self.until(lambda: self.as_airflow("relight", "logs", "a"), "a log")

        guest.run(f"systemctl kill --signal=KILL {UNIT}")
        self.signal(bench.pod(), "TERM")
        self.until(lambda: self.state() == "succeeded", "the daemon's record of the end")
        self.assertEqual(self.property("NRestarts"), "1")
        guest.run(f"systemctl stop {UNIT}")
        self.assertEqual((self.property("Result"), self.property("ExecMainStatus")), ("success", "0"))

        guest.run(f"{APT} purge relight; test ! -e /usr/bin/relight; test -s ~airflow/.local/state/relight/journal.db")
