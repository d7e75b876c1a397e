"""Provokes each message that docs/troubleshooting.md quotes."""

import re
import socket
from pathlib import Path

from tests.support import tools
from tests.support.bench import DRIVER, Bench, BenchTest
from tests.support.daemon import serve
from tests.support.plane import MERGE, make_certificate, wait_for
from tests.support.stock import driver_pod, leave_driver

ID = "spark.relight.id=nightly"


def submitted(bench, *settings):
    return bench.run("submit", *bench.arguments(*settings))[1]


def with_kubeconfig_line(bench, key, value):
    kubeconfig = Path(bench.env["KUBECONFIG"])
    kubeconfig.write_text(re.sub(f"{key}: .*", f"{key}: {value}", kubeconfig.read_text()))
    return submitted(bench)


def before_the_cluster(bench):
    yield bench.run("submit", "--master", f"k8s://{bench.url}", "local:///pi.py")[1]
    yield submitted(bench, "spark.kubernetes.driver.pod.featureSteps=org.example.Step")
    yield submitted(bench, "spark.relight.ID=a")
    yield bench.run("history")[1]
    del bench.env["KUBECONFIG"]
    yield bench.run("serve", "--listen", "0.0.0.0:0")[1]  # with no cluster it cannot start, refused or not
    yield bench.run("recover")[1]
    del bench.env["HOME"], bench.env["RELIGHT_JOURNAL"]
    yield bench.run("history")[1]


def a_closed_port(bench):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with_server = bench.plane.kubeconfig(url=f"https://127.0.0.1:{reserved.getsockname()[1]}")
        yield bench.run("doctor", "--kubeconfig", with_server)[1]


def another_authority(bench):
    make_certificate(bench.dir / "other.crt", bench.dir / "other.key", "/CN=other")
    yield with_kubeconfig_line(bench, "certificate-authority", bench.dir / "other.crt")


def a_wrong_token(bench):
    yield with_kubeconfig_line(bench, "token", "expired")


def refusals(bench):
    yield submitted(bench, "spark.kubernetes.namespace=missing")
    for _ in range(2):
        yield submitted(bench, "spark.kubernetes.driver.pod.name=fixed")
    yield with_kubeconfig_line(bench, "token", bench.plane.tokens["submitter"])


def repeats(bench):
    bench.submit(ID)
    yield submitted(bench, ID, "spark.kubernetes.container.image=another:1")
    bench.set_status(bench.pod(), "Failed", {DRIVER: 1})
    yield submitted(bench, ID)


def a_held_pod(bench):
    bench.submit(ID)
    path = f"{bench.api}/pods/{bench.pod()['metadata']['name']}"
    bench.plane.must("PATCH", path, {"metadata": {"finalizers": ["example.com/hold"]}}, MERGE)
    yield bench.run("cancel", "nightly")[1]


def a_vanished_driver(bench):
    bench.submit(ID)
    bench.delete(bench.pod())
    yield bench.recover()


def an_exit_of_unknown_order(bench):
    bench.submit(ID, bench.template(metadata={"finalizers": ["example.com/hold"]}))
    bench.bind(bench.pod(), "node")
    bench.set_status(bench.pod(), "Succeeded", {DRIVER: 0})
    bench.delete(bench.pod())
    yield bench.recover()


def the_daemon(bench):
    leave_driver(bench, driver_pod("stock"))
    daemon = serve(bench, "--grace", "0")
    wait_for(lambda: "can never start" in daemon.output(), 60)
    yield daemon.output()
    yield str(daemon.call("GET", "/healthz", headers={"Host": "relight.example.com"})[1])
    yield str(daemon.submit("a", "spark.kubernetes.namespace=other")[1])
    yield bench.run("serve", "--listen", f"127.0.0.1:{daemon.port}")[1]
    bench.env["RELIGHT_CLUSTER"] = "another-name"
    yield bench.recover()


class Messages(BenchTest):
    def test_every_quoted_message_is_real(self):
        said = ""
        for provoke in (
            *(before_the_cluster, a_closed_port, another_authority, a_wrong_token, refusals),
            *(repeats, a_held_pod, a_vanished_driver, an_exit_of_unknown_order, the_daemon),
        ):
            with Bench(self.plane) as bench:
                said += "\n".join(provoke(bench))
        quoted = re.findall(r"^\| `(.*?)` \|", (tools.ROOT / "docs/troubleshooting.md").read_text(), re.MULTILINE)
        self.assertGreater(len(quoted), 15)
        unseen = [text for text in quoted if not re.search(".*".join(map(re.escape, text.split("…"))), said)]
        self.assertEqual(unseen, [], said)
