"""The .deb and the tarball, unpacked outside the checkout and run where nothing else is installed."""

import json
import os
import random
import re
import shutil
import socketserver
import struct
import threading
from pathlib import Path

from tests.support import tools
from tests.support.bench import BenchTest
from tests.support.packages import in_empty_root, output_of, package, scratch_folder, unpacked_tarball

NAME = "api.relight.test"  # in the API server's certificate


class Responder(socketserver.BaseRequestHandler):
    """A DNS server that has 127.0.0.1 for every name, and no other kind of record."""

    def handle(self):
        query, socket = self.request
        question = query[12 : query.index(0, 12) + 5]
        self.server.asked.append(question)
        wants_address = question.endswith(struct.pack("!HH", 1, 1))
        header = query[:2] + struct.pack("!5H", 0x8180, 1, wants_address, 0, 0)
        answer = struct.pack("!3HIH4B", 0xC00C, 1, 1, 60, 4, 127, 0, 0, 1) if wants_address else b""
        socket.sendto(header + question + answer, self.client_address)


def sources_of(packages):
    return set(output_of("dpkg-query", "--show", "--showformat=${source:Package}\n", *packages).split())


def sources_that_are_built_in(*suffixes):
    """Debian's source packages of the headers that the programs include and of the libraries that they link."""
    ninja = "ninja", "-C", tools.BINARY.parent, "-t"
    inputs = output_of(*ninja, "inputs", "relight", "relight_launcher").split()
    inputs += output_of(*ninja, "deps", *(name for name in inputs if name.endswith(".o"))).split()
    files = {os.path.realpath(name) for name in inputs if name.startswith(("/usr/include/", "/usr/lib/"))}
    owners = output_of("dpkg-query", "--search", *(name for name in files if name.endswith(suffixes)))
    return sources_of({line.partition(":")[0] for line in owners.splitlines()})


def credited_sources(prefix):
    folder = prefix / "share/doc/relight/libraries"
    listed = re.findall(r"(?m)^[^:\t]+", (folder / "debian-packages.txt").read_text())
    return sources_of(name for name in listed if (folder / f"{name}.copyright").read_text())


class PackageTest(BenchTest):
    direct = True

    def run_in_root(self, mounts, *words, **environment):
        """With the bench's folder, its kubeconfig and its journal, and these mounts."""
        bench = self.bench
        bench.binary = "bwrap"
        variables = {name: bench.env[name] for name in ("KUBECONFIG", "RELIGHT_JOURNAL")} | environment
        return bench.run(*in_empty_root(mounts, {str(self.plane.dir): self.plane.dir}, variables), *words)

    def expect_submitted(self, result):
        self.assertEqual(result[0], 0, result[1])
        self.bench.expect_complete()

    def expect_no_spark_submit_on_path(self, prefix):
        self.assertEqual(os.listdir(prefix / "bin"), ["relight"])
        self.assertEqual(list(prefix.rglob("spark-submit")), [prefix / "libexec/relight/spark-submit"])
        self.assertFalse((prefix / "libexec/relight/spark-submit").is_symlink())


class Tarball(PackageTest):
    def run_alone(self, *words, files=None, **environment):
        mounts = {inside: self.bench.file(Path(inside).name, text) for inside, text in (files or {}).items()}
        return self.run_in_root({"/opt/relight": unpacked_tarball(), **mounts}, *words, **environment)

    def submit_by_name(self, files):
        self.bench.url = f"https://{NAME}:{self.plane.port}"
        self.expect_submitted(
            self.run_alone("/opt/relight/bin/relight", "submit", *self.bench.arguments(), files=files)
        )

    def test_it_holds_the_manual_and_no_spark_submit_on_the_path(self):
        top = unpacked_tarball()
        self.expect_no_spark_submit_on_path(top)
        for name in "man/man1/relight.1.gz", "bash-completion/completions/relight", "zsh/site-functions/_relight":
            self.assertTrue((top / "share" / name).is_file(), name)
        self.assertRegex((top / "share/doc/relight/libraries/debian-packages.txt").read_text(), r"(?m)^libc6\b")

    def test_it_credits_every_library_that_is_built_in(self):
        built_in = sources_that_are_built_in(".h", ".hpp", ".a")
        self.assertLessEqual({"nlohmann-json3", "sqlitecpp"}, built_in)
        self.assertEqual(built_in - credited_sources(unpacked_tarball()), {"linux"})  # only its system calls' numbers

    def test_it_submits_from_an_empty_root(self):
        arguments = self.bench.arguments("spark.relight.id=alone")
        self.expect_submitted(self.run_alone("/opt/relight/libexec/relight/spark-submit", *arguments))
        code, output = self.run_alone("relight", "status", "alone", "-o", "json", PATH="/opt/relight/bin")
        self.assertEqual((code, json.loads(output)["state"]), (0, "released"), output)

    def test_it_resolves_a_name_from_the_hosts_file(self):
        self.submit_by_name({"/etc/hosts": f"127.0.0.1 {NAME}\n"})

    def test_it_resolves_a_name_by_dns_despite_name_services_that_it_lacks(self):
        address = f"127.53.{random.randrange(256)}.{random.randrange(1, 255)}"
        try:
            server = self.enterContext(socketserver.UDPServer((address, 53), Responder))
        except PermissionError:
            self.skipTest("resolv.conf cannot name a port, and only root may listen on 53")
        server.asked = []
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.shutdown)
        self.submit_by_name(
            {
                "/etc/resolv.conf": f"nameserver {address}\n",
                "/etc/nsswitch.conf": "hosts: files mdns4_minimal [NOTFOUND=return] dns\npasswd: compat sss\n",
                "/etc/passwd": "ada:x:1000:1000::/:/none\n",
            }
        )
        self.assertIn(b"\3api\7relight\4test\0\0\1\0\1", server.asked)
        self.bench.binary = tools.BINARY
        self.assertRegex(self.bench.history()[0]["actor"], "^ada@")

    def test_it_runs_from_any_folder_and_through_links(self):
        top = "/my tools:2/$LIB"
        links = ["--symlink", f"..{top}/bin/relight", "/a/spark-submit", "--symlink", "/a/spark-submit", "/b/other"]
        sandbox = [*links, *in_empty_root({top: unpacked_tarball()}, {}, {"PATH": "/b"})]
        self.bench.binary = "bwrap"
        self.assertRegex(self.bench.ok(*sandbox, "other", "--version"), r"^relight \d")
        self.assertIn(
            "as Apache Spark version", self.bench.ok(*sandbox, "--chdir", "/a", "./spark-submit", "--version")
        )

    def test_a_copied_launcher_says_what_is_wrong(self):
        self.bench.binary = shutil.copy(unpacked_tarball() / "bin/relight", self.bench.dir)
        code, output = self.bench.run("--version")
        self.assertEqual(code, 2)
        self.assertIn("link to relight instead of copying it", output)

    def test_it_ignores_the_libraries_of_the_machine_and_leaves_them_to_its_children(self):
        bench = self.bench
        foreign = bench.file("libcurl.so.4", "built for another glibc")
        bench.env |= {"LD_PRELOAD": str(foreign), "LD_LIBRARY_PATH": str(bench.dir)}
        bench.binary = unpacked_tarball() / "bin/relight"
        self.assertRegex(bench.ok("--version"), r"\Arelight \S+\n\Z")

        seen = bench.dir / "seen"
        credential = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential"}
        reply = bench.file("reply", credential | {"status": {"token": self.plane.tokens["admin"]}})
        plugin = {"command": "sh", "args": ["-c", f"env > {seen}; cat {reply}"], "apiVersion": credential["apiVersion"]}
        kubeconfig = Path(bench.env["KUBECONFIG"])
        kubeconfig.write_text(re.sub("token: .*", f"exec: {json.dumps(plugin)}", kubeconfig.read_text()))
        bench.submit()
        inherited = sorted(line for line in seen.read_text().splitlines() if "LD_" in line.partition("=")[0])
        self.assertEqual(inherited, [f"LD_LIBRARY_PATH={bench.dir}", f"LD_PRELOAD={foreign}"])

    def test_linked_into_a_spark_it_finds_that_spark_and_hands_over_to_it(self):
        home = self.bench.dir / "spark"
        (home / "bin").mkdir(parents=True)
        (home / "jars").mkdir()
        (home / "bin/spark-class").write_text('#!/bin/sh\necho "$SPARK_HOME: $*"; env | grep LD_ || true\n')
        (home / "bin/spark-class").chmod(0o755)
        self.bench.env["PATH"] = f"{home}/bin:{os.environ['PATH']}"
        self.bench.binary = "spark-submit"
        for program in unpacked_tarball() / "libexec/relight/spark-submit", tools.BINARY:
            (home / "bin/spark-submit").unlink(missing_ok=True)
            (home / "bin/spark-submit").symlink_to(program)
            self.assertEqual(
                self.bench.ok("--master", "local", "pi.py"),
                f"{home}: org.apache.spark.deploy.SparkSubmit --master local pi.py\n",
            )


class Deb(PackageTest):
    @classmethod
    def setUpClass(cls):
        cls.root = scratch_folder()
        output_of("dpkg-deb", "--extract", package("DEB"), cls.root)

    def libraries_of_its_depends(self):
        """Each shared library that installing it would bring, taking the first of any alternatives."""
        libraries, seen, fields = {}, set(), [output_of("dpkg-deb", "--field", package("DEB"), "Depends")]
        installed = output_of("dpkg-query", "--show", "--showformat=${Package}\t${Provides}\t${Depends}\n")
        known = {}
        for real, provides, depends in (line.split("\t") for line in installed.splitlines()):
            known |= dict.fromkeys([real, *re.findall(r"(?:^|, )([^ ,]+)", provides)], (real, depends))
        while fields:
            for name in set(re.findall(r"(?:^|, )([^ ,:\n]+)", fields.pop())) - seen:
                seen.add(name)
                real, depends = known[name]
                fields.append(depends)
                files = output_of("dpkg-query", "--listfiles", real).splitlines()
                libraries |= {file: Path(file) for file in files if re.search(r"/lib.*\.so(\.\d+)+$", file)}
        return libraries

    def test_it_holds_the_manual_and_no_spark_submit_on_the_path(self):
        self.assertEqual(os.listdir(self.root), ["usr"])
        self.expect_no_spark_submit_on_path(self.root / "usr")
        for name in "man/man1/relight.1.gz", "bash-completion/completions/relight", "zsh/vendor-completions/_relight":
            self.assertTrue((self.root / "usr/share" / name).is_file(), name)
        self.assertTrue((self.root / "usr/lib/systemd/system/relight@.service").is_file())

    def test_it_credits_the_static_libraries(self):
        self.assertEqual(sources_that_are_built_in(".a") - credited_sources(self.root / "usr"), set())

    def test_dpkg_would_install_it_and_its_depends_are_enough(self):
        depends = output_of("dpkg-deb", "--field", package("DEB"), "Depends").strip()
        output_of("dpkg-checkbuilddeps", "-I", "-d", depends, "/dev/null")
        mounts = {f"/usr/{name}": self.root / "usr" / name for name in ("bin", "libexec")}
        mounts |= self.libraries_of_its_depends()
        self.expect_submitted(self.run_in_root(mounts, "/usr/libexec/relight/spark-submit", *self.bench.arguments()))
        self.assertEqual(self.run_in_root(mounts, "/usr/bin/relight", "history")[0], 0)
