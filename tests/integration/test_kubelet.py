"""A real kubelet's recorded statuses: what the commands make of them, and whether the stand-in writes the like."""

from tests.support import tools
from tests.support.bench import DRIVER, BenchTest
from tests.support.daemon import serve
from tests.support.ends import status_of
from tests.support.kubelet import RECORDINGS, recorded
from tests.support.node import Node
from tests.support.plane import MERGE, wait_for
from tests.support.resources import versions_in

CALLED_A_SUCCESS = "evicted_at_its_storage_limit_and_called_a_success"


class Evictions(BenchTest):
    def submit(self, **pod):
        self.bench.submit("spark.relight.id=a", self.bench.template(**pod))

    def submit_with_a_small_volume(self):
        self.submit(volumes=[{"name": "small", "emptyDir": {"sizeLimit": "1Mi"}}])

    def replay(self, scenario, with_events=True):
        bench, (events, copies) = self.bench, recorded(scenario)
        meta = bench.pod()["metadata"]
        about = {"kind": "Pod", **{key: meta[key] for key in ("namespace", "name", "uid")}}
        for event in events if with_events else ():
            named = {"metadata": {"generateName": "event-"}, "involvedObject": about}
            self.plane.must("POST", f"{bench.api}/events", event | named)
        self.plane.must("PATCH", f"{bench.api}/pods/{meta['name']}/status", {"status": copies[-1]["status"]}, MERGE)

    def verdict(self):
        row = status_of(self.bench)
        return row["state"], row["cause"]

    def test_one_that_only_an_event_tells_of_is_no_success_to_any_journal(self):
        bench = self.bench
        self.submit_with_a_small_volume()
        self.replay(CALLED_A_SUCCESS)
        with bench.journal("empty-journal"):  # first, since a receipt would tell it
            code, output = bench.run("wait", "a", "-n", bench.namespace)
            self.assertEqual((code, self.verdict()), (1, ("failed", "evicted")), output)
        bench.recover()
        self.assertEqual(self.verdict(), ("failed", "evicted"))

    def test_a_daemon_sees_it_at_a_containers_limit(self):
        serve(self.bench)
        self.submit(containers=[{"name": DRIVER, "resources": {"limits": {"ephemeral-storage": "1Mi"}}}])
        self.replay(CALLED_A_SUCCESS)
        self.assertEqual(self.bench.await_state("failed")["cause"], "evicted")

    def test_the_same_status_with_only_a_namesakes_event_is_a_success(self):
        bench = self.bench
        self.submit_with_a_small_volume()
        (event,) = (event for event in recorded(CALLED_A_SUCCESS)[0] if event["reason"] == "Evicted")
        about = {"kind": "Pod", "namespace": bench.namespace, "name": bench.pod()["metadata"]["name"], "uid": "earlier"}
        self.plane.must("POST", f"{bench.api}/events", event | {"metadata": {"name": "old"}, "involvedObject": about})
        self.replay(CALLED_A_SUCCESS, with_events=False)
        bench.ok("wait", "a")

    def test_a_container_that_was_removed_is_not_said_never_to_have_started(self):
        self.submit_with_a_small_volume()
        self.replay("evicted_at_its_storage_limit")
        code, output = self.bench.run("logs", "a")
        self.assertEqual(code, 1)
        self.assertIn("ran, but its node has removed the container", output)


def shape_of(pod):
    """Its phase, its driver's state with the fields that are set, and whether the kubelet has made its last delete."""
    (status,) = (one for one in pod["status"]["containerStatuses"] if one["name"] == DRIVER)
    ((state, detail),) = status["state"].items()
    fields = frozenset(name for name, value in detail.items() if value is not None and name != "containerID")
    return (
        pod["status"]["phase"],
        state,
        fields,
        status["ready"],
        pod["metadata"].get("deletionGracePeriodSeconds") == 0,
    )


def shapes_of(copies):
    return [shape_of(copy) for copy in copies if "containerStatuses" in copy["status"]]


class StandIn(BenchTest):
    def setUp(self):
        super().setUp()
        self.node = self.enterContext(Node(self.plane, tools.ROOT, run=False))

    def start(self, *settings):
        self.bench.submit(*settings)
        pod = self.bench.pod()
        self.bench.bind(pod, self.node.name)
        self.assertTrue(wait_for(lambda: "containerStatuses" in self.bench.pod()["status"], 30))
        return pod

    def delete(self, pod):
        self.plane.must("DELETE", f"{self.bench.api}/pods/{pod['metadata']['name']}")
        self.assertTrue(wait_for(lambda: not self.plane.pods(self.bench.namespace), 30))

    def expect_like(self, scenario, pod):
        """It begins and ends as that scenario does. A kubelet may skip any step between, so any scenario will do."""
        copies = versions_in(self.bench, f"{self.bench.api}/pods", pod["metadata"]["resourceVersion"])
        written = shapes_of(copies)
        real = {file.stem: shapes_of(recorded(file.stem)[1]) for file in RECORDINGS.iterdir()}
        self.assertEqual((written[0], written[-1]), (real[scenario][0], real[scenario][-1]))
        self.assertEqual(set(written).difference(*real.values()), set())
        return written

    def test_an_exit_is_reported_before_the_phase(self):
        pod = self.start()
        self.node.finish(self.bench.namespace, pod["metadata"]["name"], 3)
        self.assertEqual(self.expect_like("error", pod)[-2][:2], ("Running", "terminated"))

    def test_a_deletion_before_the_start(self):
        pod = self.start("spark.kubernetes.driver.secrets.absent=/absent")
        self.delete(pod)
        self.expect_like("deleted_before_its_start", pod)
