"""What Relight expects a job to need, against what a quota counts once real Spark has created its executors."""

import re
import unittest

from tests.support import tools
from tests.support.bench import Bench, shared_plane
from tests.support.node import Node
from tests.support.plane import wait_for
from tests.support.quotas import set_quota, used

CLAIM = "spark.kubernetes.executor.volumes.persistentVolumeClaim.scratch"
SETTINGS = (
    "spark.relight.waitForQuota=1m",
    "spark.ui.enabled=false",
    "spark.driver.extraJavaOptions=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.dynamicAllocation.enabled=true",
    "spark.dynamicAllocation.shuffleTracking.enabled=true",
    "spark.dynamicAllocation.minExecutors=2",
    "spark.executor.memory=1500m",
    "spark.executor.pyspark.memory=300m",
    "spark.memory.offHeap.enabled=true",
    "spark.memory.offHeap.size=200m",
    "spark.executor.cores=2",
    "spark.kubernetes.executor.request.cores=750m",
    "spark.executor.resource.gpu.amount=1",
    "spark.executor.resource.gpu.vendor=example.com",
    "spark.executor.resource.gpu.discoveryScript=/none",
    "spark.task.resource.gpu.amount=0.5",
    f"{CLAIM}.mount.path=/scratch",
    f"{CLAIM}.options.claimName=OnDemand",
    f"{CLAIM}.options.storageClass=fast",
    f"{CLAIM}.options.sizeLimit=3Gi",
)
COUNTED = (
    *(f"{bound}.{resource}" for bound in ("requests", "limits") for resource in ("cpu", "memory", "ephemeral-storage")),
    *(
        "cpu",
        "memory",
        "requests.example.com/gpu",
        "requests.storage",
        "fast.storageclass.storage.k8s.io/requests.storage",
    ),
    *("pods", "count/pods", "services", "configmaps", "persistentvolumeclaims"),
)
DEFAULTS = {
    "type": "Container",
    "default": {"cpu": "3", "memory": "64Mi", "ephemeral-storage": "1Gi"},
    "defaultRequest": {"cpu": "50m", "memory": "32Mi"},
}
UNITS = {"": 1, "m": 0.001, "Mi": 2**20, "Gi": 2**30}


def amount_of(quantity):
    number, unit = re.fullmatch(r"(\d+)(\D*)", quantity).groups()
    return round(int(number) * UNITS[unit], 3)


def submit(bench):
    template = bench.template(
        "executor",
        containers=[{"name": "executor"}, {"name": "agent", "image": "a", "resources": {"limits": {"cpu": "200m"}}}],
        initContainers=[
            {"name": "proxy", "image": "a", "restartPolicy": "Always"},
            {"name": "fetch", "image": "a", "resources": {"requests": {"cpu": "2"}}},
        ],
    )
    job = bench.file("job.py", "import time, pyspark\ncontext = pyspark.SparkContext()\ntime.sleep(600)\n")
    bench.app = (str(job),)
    return bench.run("submit", *bench.arguments(*SETTINGS, template))


class Sums(unittest.TestCase):
    def test_they_are_what_the_quota_counts(self):
        plane = shared_plane(tools.KUBERNETES, True, True)
        real, asked = self.enterContext(Bench(plane)), self.enterContext(Bench(plane))
        for bench in real, asked:
            plane.must("POST", f"{bench.api}/limitranges", {"metadata": {"name": "a"}, "spec": {"limits": [DEFAULTS]}})
        set_quota(real, dict.fromkeys(COUNTED, "1Pi"))
        with Node(plane, tools.spark_home()) as node:
            code, output = submit(real)
            self.assertEqual(code, 0, output)
            has_executors = wait_for(lambda: used(real)["persistentvolumeclaims"] == "2", 300, 0.5)
            self.assertTrue(has_executors, node.log(real.namespace, real.history()[0]["driver_pod"])[-4000:])
            counted = used(real)

        expected = {}
        for name in COUNTED:
            set_quota(asked, {name: "0"})
            expected[name] = amount_of(re.search(rf"need (\S+) of {name},", submit(asked)[1])[1])
        self.assertEqual(expected, {name: amount_of(quantity) for name, quantity in counted.items()})
