"""A CRD that comes late, and Apache's own CRD and examples from the folder that RELIGHT_MANIFESTS names."""

import json
import os
import unittest
from pathlib import Path

import yaml

from tests.support.bench import Bench
from tests.support.daemon import Daemon, serve
from tests.support.plane import Plane, free_port
from tests.support.spark_clusters import SparkCluster, install_crd

MANIFESTS = os.environ.get("RELIGHT_MANIFESTS")


def documents(kind):
    texts = (file.read_text() for file in sorted(Path(MANIFESTS).rglob("*.yaml")))
    found = (document for text in texts for document in yaml.load_all(text, yaml.CSafeLoader))
    return [document for document in found if document and document["kind"] == kind]


class Definitions(unittest.TestCase):
    def setUp(self):
        self.plane = self.enterContext(Plane(collector=True))  # a CRD is the whole control plane's
        self.bench = self.enterContext(Bench(self.plane))

    def test_without_the_crd_the_daemon_serves_and_waits_for_it(self):
        daemon = serve(self.bench, "--spark-clusters")
        self.assertEqual(daemon.submit("pi")[0], 201)
        install_crd(self.plane)
        SparkCluster(self.bench).create().run()
        self.assertEqual(daemon.output().count("the CRD sparkclusters.spark.apache.org is missing"), 1)

    @unittest.skipUnless(MANIFESTS, "RELIGHT_MANIFESTS is not set")
    def test_apaches_examples_are_reconciled_with_a_status_that_its_crd_accepts(self):
        [crd] = [crd for crd in documents("CustomResourceDefinition") if crd["spec"]["names"]["kind"] == "SparkCluster"]
        install_crd(self.plane, crd)
        Daemon(self.bench, free_port(), "-A", "--spark-clusters").await_ready()
        examples = documents("SparkCluster")
        self.assertTrue(examples)
        for example in examples:
            with self.subTest(example["metadata"]["name"]):
                cluster = SparkCluster(self.bench, example["metadata"]["name"])
                self.plane.must("POST", cluster.path("sparkclusters"), example)
                counts = example["spec"]["clusterTolerations"]["instanceConfig"]
                cluster.run(f"the master and {counts['initWorkers']} worker")
                self.assertNotIn("ignored", cluster.status()["currentState"]["message"])
                self.assertEqual(len(cluster.labelled("pods")), 1 + counts["initWorkers"])
                self.assertEqual(
                    (bool(cluster.get("horizontalpodautoscalers", "worker-hpa")), len(cluster.labelled("services"))),
                    (counts["minWorkers"] < counts["maxWorkers"], 2),
                )

        # The server drops an unknown field in silence, unless it is asked to be strict.
        statuses = [request for request in self.bench.proxy.writes() if request.path.endswith("/status")]
        self.assertGreaterEqual(len(statuses), 2 * len(examples))
        for request in statuses:
            patch = {"status": json.loads(request.body)["status"]}
            strictly = f"{request.path}?dryRun=All&fieldValidation=Strict"
            self.plane.must("PATCH", strictly, patch, request.headers["Content-Type"])
