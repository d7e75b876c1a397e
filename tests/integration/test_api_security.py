"""Who may call the HTTP API."""

import base64
import ssl
from pathlib import Path

from tests.support.bench import BenchTest
from tests.support.daemon import SUBMISSIONS, SUBMIT, Daemon, serve
from tests.support.plane import free_port, make_certificate, wait_for


class Security(BenchTest):
    def start(self, *options):
        return Daemon(self.bench, free_port(), "-n", self.bench.namespace, *options)

    def certificate(self, name, *options):
        files = self.bench.dir / f"{name}.crt", self.bench.dir / f"{name}.key"
        make_certificate(*files, f"/CN={name}", *options)
        return files

    def client(self, certificate=None, version=ssl.TLSVersion.TLSv1_3):
        context = ssl.create_default_context(cafile=self.plane.cert)
        context.maximum_version = version
        if certificate:
            context.load_cert_chain(*certificate)
        return context

    def test_client_certificates(self):
        authority = self.certificate("authority")
        signed = ("-CA", authority[0], "-CAkey", authority[1])
        operator = self.certificate("operator", *signed)
        # An authority of the same name, or the client would not even offer the certificate.
        namesake = self.bench.dir / "namesake.crt", self.bench.dir / "namesake.key"
        make_certificate(*namesake, "/CN=authority")
        stranger = self.certificate("stranger", "-CA", namesake[0], "-CAkey", namesake[1])
        server = self.certificate("server", *signed, "-addext", "extendedKeyUsage=serverAuth")

        daemon = self.start("--tls-cert", self.plane.cert, "--tls-key", self.plane.key, "--client-ca", authority[0])
        daemon.tls = self.client(operator)
        daemon.await_ready()
        for version in (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3):
            for certificate in (None, stranger, server):
                daemon.tls = self.client(certificate, version)
                with self.subTest(version=version, certificate=certificate), self.assertRaises(OSError):
                    daemon.submit("refused")
            daemon.tls = self.client(operator, version)
            self.assertEqual(daemon.submit(version.name)[0], 201)
        self.assertEqual([row["actor"] for row in self.bench.history()], ["CN=operator@127.0.0.1"] * 2)

    def test_a_token_over_tls_with_probes_apart(self):
        token, probes = self.bench.file("token", "first-secret\r\n"), free_port()
        tls = ("--tls-cert", self.plane.cert, "--tls-key", self.plane.key)
        daemon = self.start(*tls, "--token-file", token, "--probe-listen", f"127.0.0.1:{probes}")
        daemon.tls, daemon.headers = self.client(), {"Authorization": "Bearer first-secret"}
        self.assertEqual(daemon.await_ready().submit("a")[0], 201)

        daemon.headers = {}
        for path in (SUBMIT, SUBMISSIONS, "/metrics", "/"):
            reply, _ = daemon.exchange("GET", path)
            self.assertEqual((reply.status, reply.getheader("WWW-Authenticate")[:5]), (401, "Basic"))
        self.assertEqual(daemon.call("POST", SUBMIT, b" " * (3 << 20))[0], 401)
        basic = {"Authorization": "Basic " + base64.b64encode(b"ada:first-secret").decode()}
        self.assertEqual(daemon.call("GET", SUBMISSIONS, headers=basic)[1]["items"][0]["actor"], "token@127.0.0.1")

        token.write_text("second-secret")
        rotated = {"Authorization": "Bearer second-secret"}
        self.assertTrue(wait_for(lambda: daemon.call("GET", SUBMISSIONS, headers=rotated)[0] == 200, 30))
        self.assertEqual(daemon.call("GET", SUBMISSIONS, headers=basic)[0], 401)
        self.assertNotIn("-secret", daemon.output())

        daemon.tls, daemon.port = None, probes
        statuses = [daemon.call("GET", path)[0] for path in ("/healthz", "/readyz", "/metrics", SUBMISSIONS, SUBMIT)]
        self.assertEqual(statuses, [200, 200, 200, 404, 404])

    def test_a_web_page_cannot_submit(self):
        daemon = serve(self.bench, "--allow-host", "relight.test")
        request = daemon.request("a")
        for headers in ({"Host": f"page.test:{daemon.port}"}, {"Origin": "https://page.test"}, {"Origin": "null"}):
            self.assertEqual(daemon.call("POST", SUBMIT, request, headers)[0], 403, headers)
        self.assertEqual(self.bench.history(), [])
        own = {"Host": "relight.test", "Origin": "https://relight.test"}
        self.assertEqual(daemon.call("POST", SUBMIT, request, own)[0], 201)

    def test_bad_options_are_refused_before_anything_is_written(self):
        self.bench.env["KUBECONFIG"] = str(self.bench.dir / "missing")  # so that it cannot listen, even by mistake
        for address in ("0.0.0.0:0", ":0", "[::]:0"):
            code, output = self.bench.run("serve", "--listen", address)
            self.assertEqual((code, "--allow-unauthenticated" in output), (2, True), output)

        self.bench.env["KUBECONFIG"] = str(self.plane.kubeconfig())
        empty, other_key = self.bench.file("empty", "\n"), self.certificate("other")[1]
        for options, cause in (
            (("--token-file", empty), str(empty)),
            (("--tls-cert", self.plane.cert), "--tls-key"),
            (("--client-ca", self.plane.cert), "--tls-cert"),
            (("--tls-cert", self.plane.cert, "--tls-key", other_key), str(other_key)),
            (("--tls-cert", self.plane.cert, "--tls-key", self.plane.key, "--client-ca", empty), str(empty)),
            (("--probe-listen", f"127.0.0.1:{self.plane.port}"), "in use"),
            (("--drain-timeout", "soon"), "--drain-timeout"),
        ):
            code, output = self.bench.finish(self.start(*options).process)
            self.assertEqual((code, cause in output), (2, True), output)
        self.assertFalse(Path(self.bench.env["RELIGHT_JOURNAL"]).exists())
