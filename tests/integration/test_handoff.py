"""What needs real Spark: the `spark` renderer, pass-through, and spark.relight.confConfigMap."""

import itertools
import json
import os
import shutil
import socket
import subprocess
import tempfile
import zipfile
from pathlib import Path

from tests.support import tools
from tests.support.bench import Bench, BenchTest, app_id, is_gate_lift, names
from tests.support.node import Node
from tests.support.plane import free_port, stop, wait_for

QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
GANG = "spark.kubernetes.driver.pod.featureSteps=GangStep"


def with_spark(bench):
    bench.env |= {
        "SPARK_HOME": str(tools.spark_home()),
        "SPARK_SUBMIT_OPTS": QUICK_JVM,
        "SPARK_LAUNCHER_OPTS": QUICK_JVM,
        "SPARK_LOCAL_IP": "127.0.0.1",
    }


def driver_settings(bench):
    data = next(
        item["data"] for item in bench.plane.objects(bench.namespace) if "spark.properties" in item.get("data", {})
    )
    return dict(line.replace("\\", "").split("=", 1) for line in data["spark.properties"].splitlines())


class SparkTest(BenchTest):
    collector = True

    def setUp(self):
        super().setUp()
        with_spark(self.bench)

    def assert_refused(self, message, *settings):
        with self.bench.no_writes("a refused submission"):
            code, output = self.bench.run("submit", *self.bench.arguments(*settings))
        self.assertEqual(code, 2, output)
        self.assertIn(message, output)
        return output


class Renderer(SparkTest):
    def test_a_local_file_is_uploaded(self):
        bench = self.bench
        bench.app = ("--files", str(bench.file("lookup.csv", "id\n1\n")), *bench.app)
        output = bench.submit(f"spark.kubernetes.file.upload.path={bench.dir}/uploads")
        self.assertIn("is uploaded to spark.kubernetes.file.upload.path", output)
        bench.expect_complete()
        [uploaded] = bench.dir.glob("uploads/spark-upload-*/lookup.csv")
        self.assertEqual(uploaded.read_text(), "id\n1\n")
        self.assertIn(f"Spark uploaded {uploaded}", output)
        status = json.loads(bench.ok("status", bench.history()[0]["id"], "-o", "json"))
        self.assertEqual(status["job"]["uploads"], [str(uploaded)])
        settings = driver_settings(bench)
        self.assertEqual(settings["spark.files"], str(uploaded))
        self.assertEqual(settings["spark.master"], f"k8s://{bench.url}")

    def test_packages_are_resolved_from_a_folder(self):
        bench = self.bench
        folder = bench.dir / "maven/org/example/geo/1.0"
        folder.mkdir(parents=True)
        (folder / "geo-1.0.pom").write_text(
            "<project><modelVersion>4.0.0</modelVersion>"
            "<groupId>org.example</groupId><artifactId>geo</artifactId><version>1.0</version></project>"
        )
        with zipfile.ZipFile(folder / "geo-1.0.jar", "w") as jar:
            jar.writestr("geo.txt", "geo")
        # These settings replace Spark's default repositories, so nothing is asked of the network.
        ivy = bench.file(
            "ivy.xml",
            '<ivysettings><settings defaultResolver="folder"/><resolvers>'
            f'<ibiblio name="folder" m2compatible="true" root="file://{bench.dir}/maven"/></resolvers></ivysettings>',
        )
        bench.app = ("--packages", "org.example:geo:1.0", *bench.app)
        bench.submit(f"spark.jars.ivySettings={ivy}", f"spark.jars.ivy={bench.dir}/ivy", "spark.relight.renderer=spark")
        bench.expect_complete()
        self.assertEqual(driver_settings(bench)["spark.jars.packages"], "org.example:geo:1.0")
        self.assertTrue((bench.dir / "ivy/jars/org.example_geo-1.0.jar").exists())

    def test_a_keytab_logs_in_and_becomes_a_secret(self):
        bench = self.bench
        keytab = self.start_kdc("etl")
        (bench.dir / "hadoop").mkdir()
        bench.file(
            "hadoop/core-site.xml",
            "<configuration><property><name>hadoop.security.authentication</name>"
            "<value>kerberos</value></property></configuration>",
        )
        bench.env["HADOOP_CONF_DIR"] = str(bench.dir / "hadoop")
        bench.env["SPARK_SUBMIT_OPTS"] += f" -Djava.security.krb5.conf={bench.dir}/krb5.conf"
        bench.app = ("--principal", "etl@RELIGHT.TEST", "--keytab", str(keytab), *bench.app)
        bench.submit(f"spark.kubernetes.kerberos.krb5.path={bench.dir}/krb5.conf")
        bench.expect_complete()
        self.assertRegex((bench.dir / "kdc.log").read_text(), "AS_REQ.*ISSUE.*etl@RELIGHT.TEST")
        [secret] = (item for item in self.plane.objects(bench.namespace) if item["kind"] == "Secret")
        self.assertEqual(list(secret["data"]), ["etl.keytab"])

    def start_kdc(self, principal):
        folder, port = self.bench.dir, free_port()
        conf = self.bench.file(
            "krb5.conf",
            "[libdefaults]\ndefault_realm = RELIGHT.TEST\ndns_lookup_kdc = false\nudp_preference_limit = 1\n"
            f"[realms]\nRELIGHT.TEST = {{\nkdc = 127.0.0.1:{port}\n"
            f"kdc_listen = 127.0.0.1:{port}\nkdc_tcp_listen = 127.0.0.1:{port}\n"
            f"database_name = {folder}/principals\nkey_stash_file = {folder}/stash\n}}\n"
            f"[logging]\ndefault = FILE:{folder}/kdc.log\n",
        )
        env = {"PATH": f"{os.environ['PATH']}:/usr/sbin", "KRB5_CONFIG": str(conf), "KRB5_KDC_PROFILE": str(conf)}
        keytab = folder / f"{principal}.keytab"
        for command in (
            ["kdb5_util", "create", "-s", "-P", "made-up"],
            ["kadmin.local", "addprinc", "-randkey", principal],
            ["kadmin.local", "ktadd", "-k", keytab, principal],
        ):
            subprocess.run(command, env=env, check=True, capture_output=True)
        self.addCleanup(stop, subprocess.Popen(["krb5kdc", "-n"], env=env, stderr=subprocess.DEVNULL))
        self.assertTrue(wait_for(lambda: "commencing operation" in (folder / "kdc.log").read_text(), 30))
        return keytab

    def test_sparks_refusal_is_bad_input_with_its_log(self):
        output = self.assert_refused("ClassNotFoundException: GangStep", GANG)
        self.assertNotIn("\tat ", output)

    def test_a_properties_file_with_a_byte_order_mark_keeps_its_first_key(self):
        bench = self.bench
        bench.app = ("--properties-file", str(bench.file("job.conf", "\ufeffspark.first=1\r\n")), *bench.app)
        bench.submit("spark.relight.renderer=spark")
        self.assertEqual(driver_settings(bench)["spark.first"], "1")

    def test_the_jvm_ends_soon_after_relight_is_killed(self):
        bench = self.bench
        with socket.create_server(("127.0.0.1", 0)) as silent:
            silent.settimeout(120)
            template = f"spark.kubernetes.driver.podTemplateFile=http://127.0.0.1:{silent.getsockname()[1]}/pod.yaml"
            relight = bench.start("submit", *bench.arguments(template, "spark.files.fetchTimeout=600s"))
            with silent.accept()[0] as from_jvm:
                stop(relight)
                from_jvm.settimeout(30)
                while from_jvm.recv(4096):  # times out if the JVM lives on
                    pass
        self.assertEqual(self.plane.objects(bench.namespace), [])

    def test_without_spark_the_setting_is_named(self):
        del self.bench.env["SPARK_HOME"]
        self.assert_refused("featureSteps", "spark.kubernetes.driver.pod.featureSteps=org.example.Step")
        code, output = self.bench.run("submit", "--master", "local", "app.py")
        self.assertEqual(code, 2)
        self.assertIn("set SPARK_HOME", output)


class PassThrough(SparkTest):
    def test_a_local_run_goes_to_spark_even_from_sparks_own_bin_folder(self):
        bench, home = self.bench, self.bench.dir / "spark"
        shutil.copytree(tools.spark_home() / "bin", home / "bin")
        for part in ("jars", "python"):
            (home / part).symlink_to(tools.spark_home() / part)
        bench.binary = shutil.copy(tools.BINARY, home / "bin/spark-submit")
        del bench.env["SPARK_HOME"]
        script = bench.file("app.py", "import sys\nprint('got', sys.argv[1:])\nsys.exit(7)\n")
        code, output = bench.run("--master", "local[1]", str(script), "--dry-run", "two words")
        self.assertIn("got ['--dry-run', 'two words']", output)
        self.assertEqual(code, 7)
        self.assertFalse(Path(bench.env["RELIGHT_JOURNAL"]).exists())


class FeatureStep(SparkTest):
    @classmethod
    def setUpClass(cls):
        cls.classes = cls.enterClassContext(tempfile.TemporaryDirectory())
        source = Path(__file__).parent / "fixtures/GangStep.java"
        jars = f"{tools.spark_home()}/jars/*"
        subprocess.run(["javac", "-proc:none", "-cp", jars, "-d", cls.classes, source], check=True)

    def with_step(self, bench):
        with_spark(bench)
        bench.env["SPARK_DIST_CLASSPATH"] = self.classes
        return bench

    def priority_class(self, bench):
        status, found = self.plane.call("GET", f"/apis/scheduling.k8s.io/v1/priorityclasses/{bench.namespace}")
        return found if status == 200 else None

    def assert_whole(self, bench):
        pod = bench.expect_complete()
        group = self.plane.must("GET", f"{bench.api}/configmaps/{app_id(pod)}-group")
        self.assertEqual([owner["uid"] for owner in group["metadata"]["ownerReferences"]], [pod["metadata"]["uid"]])
        self.assertEqual(pod["spec"]["priority"], 7)
        self.assertEqual(len(self.plane.objects(bench.namespace)), 4, names(self.plane.objects(bench.namespace)))
        return pod

    def kill_at_every_write(self, *settings):
        """Yields a recovered bench for each write, and whether that write was the release."""
        for number in itertools.count(1):
            with Bench(self.plane) as bench:
                seen = itertools.count(1)
                hit = []

                def is_due(request, number=number, seen=seen, hit=hit):
                    if request.writes and next(seen) == number:
                        hit.append(request)
                        return True
                    return False

                self.with_step(bench).interrupt(is_due, True, GANG, *settings)
                bench.recover()
                yield bench, is_gate_lift(hit[0])
                if is_gate_lift(hit[0]):
                    self.assertGreaterEqual(number, 7)
                    return

    def test_with_an_id_a_kill_at_any_write_is_resumed(self):
        for bench, _ in self.kill_at_every_write("spark.relight.id=gang"):
            self.assert_whole(bench)
            self.assertIsNotNone(self.priority_class(bench))

    def test_without_an_id_a_kill_before_the_release_leaves_nothing(self):
        for bench, released in self.kill_at_every_write():
            if released:
                self.assert_whole(bench)
            else:
                bench.expect_empty()
                self.assertIsNone(self.priority_class(bench))

    def test_a_cluster_scoped_pre_resource_goes_with_the_pod(self):
        bench = self.with_step(self.bench)
        bench.submit(GANG)
        pod = self.assert_whole(bench)
        self.assertNotIn("ownerReferences", self.priority_class(bench)["metadata"])
        bench.delete(pod)
        bench.recover()
        self.assertIsNone(self.priority_class(bench))

    def test_a_cluster_scoped_namesake_is_used_and_left_alone(self):
        bench = self.with_step(self.bench)
        theirs = self.plane.must(
            "POST", "/apis/scheduling.k8s.io/v1/priorityclasses", {"metadata": {"name": bench.namespace}, "value": 7}
        )
        bench.submit(GANG)
        bench.delete(self.assert_whole(bench))
        bench.recover()
        self.assertEqual(self.priority_class(bench), theirs)


class ConfConfigMap(SparkTest):
    scheduler = True

    def add_map(self, name, files):
        self.plane.must("POST", f"{self.bench.api}/configmaps", {"metadata": {"name": name}, "data": files})

    def test_a_clash_names_the_file_and_both_maps(self):
        self.add_map("one", {"hive-site.xml": "<configuration/>"})
        self.add_map("two", {"hive-site.xml": "<configuration/>"})
        self.assert_refused(
            "hive-site.xml is in both the ConfigMap two and the ConfigMap one", "spark.relight.confConfigMap=one,two"
        )

    def test_a_missing_map_is_named(self):
        self.assert_refused("absent", "spark.relight.confConfigMap=absent")

    def test_the_spark_renderer_has_the_additions_too(self):
        self.add_map("site", {"hive-site.xml": "<configuration/>"})
        arguments = self.bench.arguments(
            "spark.relight.renderer=spark",
            "spark.relight.confConfigMap=site",
            "spark.kubernetes.driver.service.publishNotReadyAddresses=true",
        )
        with self.bench.no_writes("a dry run"):
            printed = subprocess.check_output([tools.BINARY, "submit", "--dry-run", *arguments], env=self.bench.env)
        pod, service, conf = json.loads(printed)["items"]
        self.assertTrue(service["spec"]["publishNotReadyAddresses"])
        sources = pod["spec"]["volumes"][-1]["projected"]["sources"]
        self.assertEqual([source["configMap"]["name"] for source in sources], ["site", conf["metadata"]["name"]])

    def test_executors_get_the_files(self):
        bench = self.bench
        job = (
            "import os, pyspark\n"
            "def read(_):\n"
            "    return open(os.environ['SPARK_CONF_DIR'] + '/greeting.txt').read()\n"
            "print('an executor read', pyspark.SparkContext().parallelize([1], 1).map(read).first())\n"
        )
        self.add_map("site", {"greeting.txt": "hello", "job.py": job})
        bench.app = ("local:///opt/spark/conf/job.py",)
        with Node(self.plane, tools.spark_home()) as node:
            bench.submit("spark.relight.confConfigMap=site", "spark.executor.instances=1", "spark.ui.enabled=false")
            driver = bench.history()[0]["driver_pod"]
            path = f"{bench.api}/pods/{driver}"
            wait_for(lambda: self.plane.must("GET", path)["status"]["phase"] in ("Succeeded", "Failed"), 240, 0.5)
            self.assertIn("an executor read hello", node.log(bench.namespace, driver))
