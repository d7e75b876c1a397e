"""A real driver and its executor, with the ServiceAccount that the chart makes for drivers."""

from tests.node.rig import artifacts
from tests.node.rig.chart import ChartTest
from tests.node.rig.guest import PATIENCE
from tests.support.bench import GATE, gates
from tests.support.resources import application, state_of

QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xverify:none"
SETTINGS = {
    "spark.kubernetes.container.image": artifacts.SPARK,
    "spark.kubernetes.authenticate.driver.serviceAccountName": "relight-driver",
    "spark.executor.instances": "1",
    "spark.ui.enabled": "false",
    **{f"spark.kubernetes.{role}.request.cores": "100m" for role in ("driver", "executor")},
    **{f"spark.{role}.memory": "512m" for role in ("driver", "executor")},
    **{f"spark.{role}.extraJavaOptions": QUICK_JVM for role in ("driver", "executor")},
    # An emulated JVM is slow to make its first connection.
    "spark.kubernetes.driver.connectionTimeout": "120000",
    "spark.kubernetes.driver.requestTimeout": "120000",
}
ANSWER = r"The sum is 5050, says \S+-exec-1\n"


def is_service_create(request):
    return request.writes and request.path.partition("?")[0].endswith("/services")


class Spark(ChartTest):
    direct = False

    def setUp(self):
        super().setUp()
        self.cluster.load(artifacts.spark_image())

    def expect_computed(self, row, log):
        self.assertEqual((row["state"], row["exit_code"]), ("succeeded", 0), log[-4000:])
        self.assertRegex(log, ANSWER)
        self.assertEqual((row["executors"]["started"], row["executors"]["lost"]), (1, {}))
        self.assertGreater(row["core_seconds"], 0)

    def test_a_command_that_was_killed_halfway_is_finished_by_its_repeat(self):
        bench = self.bench
        self.deploy()
        bench.app = "--class", "Sum", "local:///opt/sum.jar", "100"
        settings = "spark.relight.id=sum", *map("=".join, SETTINGS.items())
        bench.interrupt(is_service_create, False, *settings)
        (first,) = (pod for pod in self.plane.pods(bench.namespace) if gates(pod) == [GATE])

        bench.finish(bench.start("submit", *bench.arguments(*settings, wait=True)), 2 * PATIENCE)
        (row,) = bench.history()
        path = f"{bench.api}/pods/{row['driver_pod']}"
        self.expect_computed(row, self.plane.must("GET", f"{path}/log"))
        driver = self.plane.must("GET", path)
        self.assertEqual(driver["metadata"]["uid"], first["metadata"]["uid"])
        self.until(lambda: [row["state"] for row in self.history().values()] == ["succeeded"], "the daemon's record")

    def test_a_resource_is_run_by_the_chart(self):
        self.deploy("applications=true")
        job = {"mainClass": "Sum", "mainApplicationFile": "local:///opt/sum.jar", "arguments": ["100"]}
        resource = application(self.bench, "sum", image=artifacts.SPARK, sparkConf=SETTINGS, **job)
        self.until(lambda: state_of(resource.get()) not in ("", "SUBMITTED"), "the driver's start")
        self.until(lambda: state_of(resource.get()) in ("COMPLETED", "FAILED"), "the driver's end")
        self.until(lambda: all(row["ended_at"] for row in self.history().values()), "the daemon's record")
        ((identity, row),) = self.history().items()
        self.expect_computed(row, self.in_pod("relight", "logs", identity))
        self.assertEqual(state_of(resource.get()), "COMPLETED")
