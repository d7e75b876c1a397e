"""What is submitted with no JVM, though stock Spark's client has work to do: local files, packages and Volcano."""

import base64
import os
import unittest
import zipfile

from tests.support import tools
from tests.support.bench import Bench, BenchTest, is_conf_create, shared_plane
from tests.support.crds import VOLCANO, install_kind
from tests.support.daemon import serve
from tests.support.node import Node

QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
JOB = """import pyspark, squares, zipped
def work(number):
    return squares.of(number) * zipped.FACTOR + int(open(pyspark.SparkFiles.get("an offset.txt")).read())
print("the sum is", pyspark.SparkContext().parallelize(range(10), 2).map(work).sum())
"""
STEP = "spark.kubernetes.driver.pod.featureSteps=org.apache.spark.deploy.k8s.features.VolcanoFeatureStep"


class RealSpark(unittest.TestCase):
    def test_a_local_job_imports_local_modules_on_its_executors(self):
        plane = shared_plane(tools.KUBERNETES, True, True)
        node, bench = self.enterContext(Node(plane, tools.spark_home())), self.enterContext(Bench(plane))
        with zipfile.ZipFile(bench.dir / "library.zip", "w") as library:
            library.writestr("zipped.py", "FACTOR = 2\n")
        modules = f"{bench.file('squares.py', 'def of(number): return number * number')},{library.filename}"
        bench.app = (
            "--py-files",
            modules,
            "--files",
            str(bench.file("an offset.txt", "100")),
            str(bench.file("job.py", JOB)),
        )
        bench.env["PATH"] = "/nonexistent"  # no Java
        options = (f"spark.{role}.extraJavaOptions={QUICK_JVM}" for role in ("driver", "executor"))
        words = bench.arguments("spark.executor.instances=1", "spark.ui.enabled=false", *options, wait=True)
        code, output = bench.finish(bench.start("submit", *words), 600)
        log = node.log(bench.namespace, bench.history()[0]["driver_pod"])
        self.assertEqual((code, "the sum is 1570" in log), (0, True), output + log[-4000:])
        self.assertIn("(executor 1)", log)


class Plans(BenchTest):
    collector = True
    scheduler = True

    def shipped(self):
        """By path in the driver's pod: the kind of object that holds it, and its bytes."""
        pod, files = self.bench.expect_complete(), {}
        objects = {item["metadata"]["name"]: item for item in self.plane.objects(self.bench.namespace)}
        folders = {mount["name"]: mount["mountPath"] for mount in pod["spec"]["containers"][0]["volumeMounts"]}
        for volume in pod["spec"]["volumes"]:
            source = volume.get("secret") or volume.get("configMap")
            for item in source["items"] if volume["name"].startswith("relight-") else ():
                holder = objects[source.get("secretName") or source["name"]]
                text = holder["data"][item["key"]]
                content = base64.b64decode(text) if holder["kind"] == "Secret" else text.encode()
                files[f"{folders[volume['name']]}/{item['path']}"] = holder["kind"], content
        return files

    def refusal(self, *app, settings=()):
        self.bench.app = tuple(map(str, app))
        with self.bench.no_writes("bad input"):
            code, output = self.bench.run("submit", *self.bench.arguments(*settings))
        self.assertEqual(code, 2, output)
        return output

    def test_only_a_script_without_credentials_goes_in_a_config_map(self):
        script, jar = b"\xef\xbb\xbfprint(1)\r\n", os.urandom(100)
        contents = {
            "job.py": script,
            "db.py": b"password = 'hunter2hunter2'",
            "a.jar": jar,
            "b.jar": jar,
            "rows.csv": b"1,2",
        }
        for name, content in contents.items():
            (self.bench.dir / name).write_bytes(content)
        folder = self.bench.dir
        self.bench.app = "--py-files", f"{folder}/db.py", "--jars", f"{folder}/*.jar,local:///c.jar"
        self.bench.app += "--files", f"file://{folder}/rows.csv#lookup.csv", f"{folder}/job.py"
        plan = self.bench.ok("submit", "--dry-run", *self.bench.arguments())
        self.assertNotIn("hunter2", plan)
        self.assertIn(
            "file:///mnt/relight/files/a.jar,file:///mnt/relight/files/b.jar,local:///c.jar", plan.replace("\\\\", "")
        )
        self.assertIn("file:///mnt/relight/files/rows.csv#lookup.csv", plan.replace("\\\\", ""))
        self.bench.submit()
        expected = {
            f"/mnt/relight/files/{name}": ("Secret", content) for name, content in contents.items() if name != "job.py"
        }
        self.assertEqual(self.shipped(), expected | {"/mnt/relight/scripts/job.py": ("ConfigMap", script)})

    def test_they_are_resumed_from_the_journal_and_rolled_back_with_the_rest(self):
        job = self.bench.file("job.py", "print(1)")
        self.bench.app = "--files", str(self.bench.file("rows.csv", "1,2")), str(job)
        self.bench.interrupt(is_conf_create, False)
        self.bench.recover()
        self.bench.expect_empty()
        self.bench.interrupt(is_conf_create, False, "spark.relight.id=a")
        job.unlink()
        self.bench.recover()
        self.assertEqual(self.shipped()["/mnt/relight/scripts/job.py"][1], b"print(1)")

    def test_a_repeat_with_an_edited_file_replaces_what_is_unreleased(self):
        self.bench.app = (str(self.bench.file("job.py", "print(1)")),)
        self.bench.interrupt(is_conf_create, False, "spark.relight.id=a")
        self.bench.file("job.py", "print(2)")
        self.bench.submit("spark.relight.id=a")
        self.assertEqual(self.shipped()["/mnt/relight/scripts/job.py"][1], b"print(2)")

    def test_a_whole_mebibyte_fits_and_more_names_the_upload_path(self):
        jar = self.bench.dir / "job.jar"
        for size in 2**20 + 1, 2**24:
            jar.write_bytes(bytes(size))
            self.assertRegex(self.refusal(jar), f"{size} bytes.*spark.kubernetes.file.upload.path")
        jar.write_bytes(b"PK" + os.urandom(2**20 - 2))
        self.bench.submit()
        self.assertEqual(self.shipped()["/mnt/relight/files/job.jar"][1], jar.read_bytes())

    def test_bad_files_are_named(self):
        job = self.bench.file("job.py", "print(1)")
        (self.bench.dir / "other").mkdir()
        self.assertIn('absent.py" does not exist', self.refusal(self.bench.dir / "absent.py"))
        self.assertIn("does not exist", self.refusal("--files", self.bench.dir / "*.csv", job))
        self.assertIn("Is a directory", self.refusal("--files", self.bench.dir / "other", job))
        self.assertIn("same name", self.refusal("--py-files", self.bench.file("other/job.py", "print(2)"), job))
        uploading = ["spark.kubernetes.file.upload.path=s3a://b"]
        self.assertIn("does not exist", self.refusal(self.bench.dir / "absent.py", settings=uploading))
        self.assertIn("is no jar", self.refusal(self.bench.file("job.ipynb", "{}")))
        self.bench.file("job2.py", "print(2)")
        self.assertIn("several files", self.refusal(self.bench.dir / "job*.py"))
        self.assertIn("auto sends", self.refusal(job, settings=["spark.relight.renderer=native"]))

    def test_a_script_with_a_bare_token_goes_in_the_secret(self):
        for token in "ghp_abcdefghijklmnopqrstuvwxyz0123456789", "glpat-x7Kq2mZp9Lw4Rt8Yb3Nc":
            self.bench.app = (str(self.bench.file("job.py", f"G = '{token}'")),)
            plan = self.bench.ok("submit", "--dry-run", *self.bench.arguments())
            self.assertIn("/mnt/relight/files/job.py", plan)
            self.assertNotIn(token, plan)

    def test_a_repeat_may_come_from_another_folder_and_diff_sees_an_edit(self):
        (self.bench.dir / "other").mkdir()
        for identity, path, text in (
            ("a", "job.py", "print(1)"),
            ("a", "other/job.py", "print(1)"),
            ("b", "job.py", "print(2)"),
        ):
            self.bench.app = (str(self.bench.file(path, text)),)
            self.bench.submit(f"spark.relight.id={identity}")
        self.assertEqual(len(self.plane.pods(self.bench.namespace)), 2)
        self.assertIn("job.py: 8 bytes, SHA-256", self.bench.ok("diff", "b", "a"))

    def test_neither_a_request_nor_a_manifest_sends_a_file_of_the_machine(self):
        job = self.bench.file("job.py", "print(1)")
        self.bench.app = (str(job),)
        spec = {
            "type": "Python",
            "sparkVersion": "4.1.2",
            "image": "spark:4",
            "mainApplicationFile": str(job),
            "driver": {},
            "executor": {},
        }
        manifest = {
            "apiVersion": "sparkoperator.k8s.io/v1beta2",
            "kind": "SparkApplication",
            "metadata": {"name": "a"},
            "spec": spec,
        }
        with self.bench.no_writes("a file of the machine"):
            status, reply = serve(self.bench).submit("a")
            code, output = self.bench.run(
                "apply", "-n", self.bench.namespace, "-f", self.bench.file("a.yaml", manifest)
            )
        self.assertEqual((status, code), (400, 2))
        for message in reply["message"], output:
            self.assertIn("upload.path is not set", message)

    def test_packages_are_left_to_the_driver(self):
        self.assertIn("GROUP:ARTIFACT:VERSION", self.refusal("--packages", "io.delta:delta-spark", "local:///job.py"))
        self.bench.app = "--packages", "io.delta:delta-spark_2.13:4.0.0", "local:///job.py"
        self.bench.submit()
        self.assertEqual(serve(self.bench).submit("a")[0], 201)
        for conf in self.plane.must("GET", f"{self.bench.api}/configmaps")["items"]:
            self.assertIn("spark.jars.packages=io.delta\\:delta-spark_2.13\\:4.0.0", conf["data"]["spark.properties"])

    def test_volcanos_step_makes_a_group_that_the_driver_owns(self):
        code, output = self.bench.run("submit", *self.bench.arguments(STEP))
        self.assertEqual(code, 1, output)
        self.assertRegex(output, f"PodGroup .*: the cluster has no such kind in {VOLCANO}")
        install_kind(self.plane, VOLCANO, "PodGroup")
        groups = f"/apis/{VOLCANO}/namespaces/{self.bench.namespace}/podgroups"
        text = "\ufeffkind: PodGroup\r\nspec:\r\n  minMember: 1 \r\n  queue: '7'\r\n  minResources: {cpu: 0.5}\r\n"
        key = "spark.kubernetes.scheduler.volcano.podGroupTemplateFile"
        self.assertIn(
            "is not a PodGroup",
            self.refusal("local:///job.py", settings=[STEP, f"{key}={self.bench.file('bad', 'kind: Pod')}"]),
        )
        self.bench.submit(
            STEP, "spark.kubernetes.scheduler.name=volcano", f"{key}={self.bench.file('group.yaml', text)}"
        )
        meta = self.bench.expect_complete()["metadata"]
        (group,) = self.plane.must("GET", groups)["items"]
        name = meta["labels"]["spark-app-selector"] + "-podgroup"
        self.assertEqual((group["metadata"]["name"], meta["annotations"]["scheduling.k8s.io/group-name"]), (name, name))
        self.assertEqual(group["metadata"]["ownerReferences"][0]["uid"], meta["uid"])
        self.assertEqual(group["spec"], {"minMember": 1, "queue": "7", "minResources": {"cpu": "0.5"}})
