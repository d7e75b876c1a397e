"""Input past a stated limit is refused within a second and 200 MiB. That is CPU time, which load disturbs less."""

import http.client
import json
import os
import subprocess
import tempfile
import threading
import unittest
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support import tools
from tests.support.plane import free_port, stop, wait_for

MIB = 1 << 20
ROOM = 8 * MIB - 1000  # the most that gets past the limit on a file's size
AUTH = "spark.kubernetes.authenticate"


def alias_bomb(leaf, levels):
    lines = [f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]" for level in range(1, levels)]
    return "\n".join([f"a0: &a0 {leaf}", *lines])


YAML = (
    ("nested brackets", lambda: "a: " + "[" * ROOM, "punctuation marks"),
    ("fewer nested brackets", lambda: "a: " + "[" * 249_000, "64 levels"),
    ("nested lists", lambda: "- " * 100_000, "64 levels"),
    ("a long bracketed list", lambda: "[" + "a," * (ROOM // 2), "punctuation marks"),
    ("a long list", lambda: "- a\n" * 249_000, "200000 values"),
    ("an alias within itself", lambda: "a: &a [*a]", "64 levels"),
    ("aliases of aliases", lambda: alias_bomb("{}", 30), "200000 values"),
    ("aliases of a long text", lambda: alias_bomb("x" * 100_000, 4), "expands past the limit of 8 MiB"),
)


class LimitTest(unittest.TestCase):
    def setUp(self):
        self.dir = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.server = f"https://127.0.0.1:{free_port()}"  # never reached
        self.env = {"HOME": str(self.dir), "RELIGHT_JOURNAL": str(self.dir / "journal.db")}
        self.use_kubeconfig()

    def file(self, content, name="input"):
        (path := self.dir / name).parent.mkdir(exist_ok=True)
        path.write_text(content)
        return path

    def huge(self, name="huge"):
        os.truncate(path := self.file("", name), 1 << 30)
        return path

    def use_kubeconfig(self):
        config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "k"}}],
            "clusters": [{"name": "k", "cluster": {"server": self.server}}],
        }
        self.env["KUBECONFIG"] = str(self.file(json.dumps(config), "kubeconfig"))

    def start(self, words, env=None):
        with open(self.dir / "output", "w") as output:
            child = subprocess.Popen(
                [tools.BINARY, *words],
                env=self.env | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self.addCleanup(stop, child)
        return child

    def output(self):
        return (self.dir / "output").read_text(errors="replace")

    def reap(self, child):
        """Its exit status and CPU seconds."""
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        self.assertLess(usage.ru_maxrss * 1024, 200 * MIB)
        return child.returncode, usage.ru_utime + usage.ru_stime

    def expect_quick(self, run):
        """A busy host inflates even CPU time, so the best of a few runs counts."""
        seconds = []
        while len(seconds) < 5 and min(seconds, default=1) >= 1:
            seconds.append(run())
        self.assertLess(min(seconds), 1)


class Files(LimitTest):
    def submit(self, *settings, options=()):
        confs = [word for setting in ("spark.kubernetes.container.image=i", *settings) for word in ("--conf", setting)]
        where = "--master", f"k8s://{self.server}", "--deploy-mode", "cluster"
        return ["submit", *where, *confs, *options, "--class", "Pi", "local:///pi.jar"]

    def expect_refused(self, what, words, cause, env=None):
        def run():
            code, seconds = self.reap(self.start(words, env))
            self.assertLess(len(self.output()), 2000)
            self.assertEqual(code, 2, self.output())
            self.assertIn(cause, self.output())
            self.assertEqual(list(self.dir.glob("journal.db*")), [])
            return seconds

        with self.subTest(what):
            self.expect_quick(run)

    def test_every_file_has_a_limit_of_size(self):
        huge, small = self.huge(), self.file("x")
        serve = "serve", "--listen", "127.0.0.1:0"
        settings = (
            "spark.kubernetes.driver.podTemplateFile",
            "spark.kubernetes.executor.podTemplateFile",
            "spark.kubernetes.kerberos.krb5.path",
            *(f"{AUTH}.driver.{name}" for name in ("caCertFile", "clientCertFile", "clientKeyFile")),
            *(
                f"{AUTH}.submission.{name}"
                for name in ("caCertFile", "clientCertFile", "clientKeyFile", "oauthTokenFile")
            ),
        )
        for words in (
            *(self.submit(f"{key}={huge}") for key in settings),
            self.submit(options=("--properties-file", huge)),
            self.submit(options=("--properties-file", "/dev/zero")),
            self.submit(options=("--kubeconfig", huge)),
            ["apply", "-f", huge],
            [*serve, "--token-file", huge],
            [*serve, "--tls-cert", huge, "--tls-key", small],
            [*serve, "--tls-cert", small, "--tls-key", huge],
        ):
            self.expect_refused(words, words, "limit of 8 MiB")
        for name in "spark-defaults.conf", "spark-env.sh", "java-opts":
            folder = self.huge(f"with-{name}/{name}").parent
            self.expect_refused(name, self.submit(), "limit of 8 MiB", {"SPARK_CONF_DIR": str(folder)})
        token = self.file("x" * ROOM)
        self.expect_refused("a token", self.submit(f"{AUTH}.submission.oauthTokenFile={token}"), "limit of 64 KiB")

    def test_yaml_has_limits_of_nesting_values_and_aliases(self):
        for name, make, cause in YAML:
            path = self.file(make())
            self.expect_refused(f"a kubeconfig of {name}", self.submit(options=("--kubeconfig", path)), cause)
            template = f"spark.kubernetes.driver.podTemplateFile={path}"
            self.expect_refused(f"a template of {name}", self.submit(template), cause)
            self.expect_refused(f"a manifest of {name}", ["apply", "-f", path], cause)
        self.expect_refused("many manifests", ["apply", "-f", self.file("---\n" * 50_000)], "5000 documents")

    def test_a_json_template_has_them_too(self):
        for text, cause in (('{"a":' * (ROOM // 5), "64 levels"), ('{"a":[' + "{}," * (ROOM // 3), "200000 values")):
            self.expect_refused(cause, self.submit(f"spark.kubernetes.driver.podTemplateFile={self.file(text)}"), cause)

    def test_settings_have_limits(self):
        for make, cause in (
            (lambda: "a\n" * (ROOM // 2), "20000 settings"),
            (lambda: "spark.a=" + "x" * ROOM, "2 MiB in all"),
            (lambda: "spark.a=" + "x" * (MIB + 1), "limit of 1 MiB"),
            (lambda: "spark.jars=" + "a," * (MIB // 2), "10000 entries"),
            (lambda: "spark.kubernetes.driver.volumes." + "." * MIB + "=a", "10000 entries"),
            (lambda: "spark.kubernetes.driver.pod.name=" + "." * MIB, "up to 253"),
            (lambda: "spark.kubernetes.driver.annotation.a=" + "x" * (MIB // 2), "limit of 256 KiB"),
            (lambda: "spark.relight.id=" + "x" * MIB, "limit of 512 bytes"),
            (lambda: "spark.kubernetes.namespace=${spark.a}\nspark.a=${spark.a}", "more than 256"),
            (
                lambda: "spark.kubernetes.namespace=${spark.a}\nspark.a=${spark.a}" + "x" * (MIB - 100),
                "expand past the limit of 1 MiB",
            ),
        ):
            self.expect_refused(cause, self.submit(options=("--properties-file", self.file(make()))), cause)

    def test_what_no_config_map_could_hold_is_not_read_in_full(self):
        for number in range(100):
            os.truncate(self.file("", f"hadoop/{number}.xml"), MIB - 100)
        self.expect_refused(
            "Hadoop's folder", self.submit(), "limit of 1 MiB", {"HADOOP_CONF_DIR": f"{self.dir}/hadoop"}
        )
        os.truncate(large := self.file(""), ROOM)
        keys = (
            "spark.kubernetes.executor.podTemplateFile",
            "spark.kubernetes.kerberos.krb5.path",
            f"{AUTH}.driver.caCertFile",
        )
        for key in keys:
            self.expect_refused(key, self.submit(f"{key}={large}"), "limit of 1 MiB")


class Cluster(BaseHTTPRequestHandler):
    """Has no objects. The first list or watch, whichever the test names, gets an answer that never ends."""

    def log_message(self, *_):
        pass

    def do_GET(self):
        kind = "watch" if "watch=" in self.path else "list"
        self.send_response(200)
        self.end_headers()
        if "/pods" in self.path and self.server.endless.pop(kind, False):
            with suppress(OSError):
                for _ in range(1024):
                    self.wfile.write(b" " * MIB)
        elif kind == "list":
            self.wfile.write(b'{"metadata": {"resourceVersion": "1"}, "items": []}')
        else:
            self.rfile.read(1)  # until the client hangs up


class Streams(LimitTest):
    def setUp(self):
        super().setUp()
        self.cluster = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), Cluster))
        threading.Thread(target=self.cluster.serve_forever, args=(0.02,), daemon=True).start()
        self.addCleanup(self.cluster.shutdown)
        self.server = f"http://127.0.0.1:{self.cluster.server_address[1]}"
        self.use_kubeconfig()

    def expect_daemon_quick(self, endless, provoke):
        def run():
            self.cluster.endless, self.port = {endless: True}, free_port()
            daemon = self.start(["serve", "-n", "etl", "--listen", f"127.0.0.1:{self.port}"])
            provoke()
            os.kill(daemon.pid, 9)
            return self.reap(daemon)[1]

        self.expect_quick(run)

    def call(self, method, path, body=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection, suppress(OSError):
            connection.request(method, path, body, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        return None, ""

    def test_an_endless_reply_or_watch_event_is_given_up(self):
        def await_warning():
            self.assertTrue(wait_for(lambda: "over the limit of 64 MiB" in self.output(), 60), self.output())

        for endless in "list", "watch":
            with self.subTest(endless):
                self.expect_daemon_quick(endless, await_warning)

    def test_a_requests_body_has_limits(self):
        def post_each():
            self.assertTrue(wait_for(lambda: self.call("GET", "/readyz")[0] == 200, 60), self.output())
            for body, cause in (
                ("[" * (4 * MIB), "64 levels"),
                ("[" + "0," * (2 * MIB - 1), "50000 values"),
                (" " * (4 * MIB + 1), "REQUEST_TOO_LARGE"),
            ):
                self.assertIn(cause, self.call("POST", "/api/v1/spark-submit", body)[1])

        self.expect_daemon_quick(None, post_each)
