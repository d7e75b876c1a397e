"""Twelve real Spark jobs, sent together to a quota that fits two, while the daemon is killed twice."""

import unittest
from concurrent.futures import ThreadPoolExecutor

from tests.support import tools
from tests.support.bench import Bench, shared_plane
from tests.support.daemon import serve
from tests.support.node import Node
from tests.support.plane import stop, wait_for
from tests.support.quotas import allow_cores

JOBS = 12
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
SCRIPT = "import pyspark\nprint('the sum is', pyspark.SparkContext().parallelize(range(100), 2).sum())\n"
SETTINGS = (
    "spark.relight.waitForQuota=1h",
    "spark.relight.confConfigMap=job",
    "spark.executor.instances=1",
    "spark.ui.enabled=false",
    f"spark.driver.extraJavaOptions={QUICK_JVM}",
    f"spark.executor.extraJavaOptions={QUICK_JVM}",
)


class QueueOfSpark(unittest.TestCase):
    def test_all_succeed_in_order(self):
        plane = shared_plane(tools.KUBERNETES, True, True)
        node, bench = self.enterContext(Node(plane, tools.spark_home())), self.enterContext(Bench(plane, direct=True))
        plane.must("POST", f"{bench.api}/configmaps", {"metadata": {"name": "job"}, "data": {"job.py": SCRIPT}})
        bench.app = ("local:///opt/spark/conf/job.py",)
        allow_cores(bench, 4)
        daemon = serve(bench)
        with ThreadPoolExecutor(JOBS) as pool:
            answers = list(pool.map(lambda number: daemon.submit(f"job-{number}", *SETTINGS)[0], range(JOBS)))
        # While the first's pod is being created it may count twice, and the second is told to wait.
        self.assertEqual(sorted(answers)[2:], [202] * (JOBS - 2))
        self.assertTrue(wait_for(lambda: len(bench.history("--state", "released,running")) == 2, 60, 0.2))

        def await_successes(count):
            wait_for(lambda: len(bench.history()) - len(bench.history("--unfinished")) >= count, 900, 0.2)

        for count in 1, JOBS // 2:
            await_successes(count)
            stop(daemon.process)
            daemon = serve(bench)
        await_successes(JOBS)

        rows = bench.history()[::-1]
        self.assertEqual([row["state"] for row in rows], ["succeeded"] * JOBS)
        self.assertEqual(rows, sorted(rows, key=lambda row: row["admitted_at"]))
        for row in rows:
            log = node.log(bench.namespace, row["driver_pod"])
            self.assertIn("the sum is 4950", log)
            self.assertNotIn("exceeded quota", log)
