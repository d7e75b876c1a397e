"""Each way to end, twice at once: under a waiting `submit`, and with no process there until `recover` afterwards."""

import os
import time
from datetime import datetime
from unittest.mock import ANY

from tests.node.rig.case import UNTIL_STOPPED, NodeTest, driver_state, on_signals, shell, shell_driver
from tests.node.rig.cluster import NODE
from tests.node.rig.guest import PATIENCE
from tests.node.rig.recording import Recording
from tests.support.bench import DRIVER
from tests.support.plane import MERGE

ABSENT = "localhost/absent:1"
HELD = {"finalizers": ["example.com/hold"]}
SMALL = {"volumeMounts": [{"name": "small", "mountPath": "/small"}]}
SPILL = "head -c 2000000 /dev/zero > /small/spill"
SLOW_TO_STOP = on_signals(TERM="sleep 2; exit 0")  # so that whole seconds can tell the order
SUCCEEDED = "succeeded", 0, None


def has_ended(pod):
    return pod["status"]["phase"] in ("Succeeded", "Failed")


def is_stopped_for_good(pod):
    return has_ended(pod) and pod["metadata"].get("deletionGracePeriodSeconds", 0) == 0


def waits_for_its_image(pod):
    return driver_state(pod).get("waiting", {}).get("reason") == "ImagePullBackOff"


class Outcomes(NodeTest):
    def start(self, script, *settings, **pod):
        self.watched, self.unwatched = self.new_bench(), self.new_bench()
        self.benches = self.watched, self.unwatched
        self.recording = Recording(self.unwatched)
        self.addCleanup(self.recording.close)
        arguments = self.watched.arguments(*shell_driver(self.watched, script, **pod), *settings, wait=True)
        self.watcher = self.watched.start("submit", *arguments)
        self.unwatched.submit(*shell_driver(self.unwatched, script, **pod), *settings)

    def pods_when(self, holds):
        def find(bench):
            return next(filter(holds, self.plane.pods(bench.namespace)), None)

        return [self.until(lambda bench=bench: find(bench), "the pod's status", bench) for bench in self.benches]

    def running_pods(self):
        """Once their scripts have set their traps."""
        pods = [self.await_driver("running", bench) for bench in self.benches]
        for pod in pods:
            self.until(
                lambda pod=pod: self.plane.call("GET", f"{self.path_of(pod)}/log?container={DRIVER}")[1], "a log"
            )
        return pods

    def path_of(self, pod):
        return "/api/v1/namespaces/{namespace}/pods/{name}".format_map(pod["metadata"])

    def delete(self, pods):
        for pod in pods:
            self.plane.must("DELETE", self.path_of(pod))

    def expect(self, watched, afterwards=None, says="", once=is_stopped_for_good):
        """Each is a state, an exit code and a cause. `once` is the pod's last status; None if the pod goes."""
        code, output = self.watched.finish(self.watcher, PATIENCE)
        pods = lambda: self.plane.pods(self.unwatched.namespace)  # noqa: E731
        self.until(lambda: any(map(once, pods())) if once else not pods(), "the end", self.unwatched)
        if os.environ.get("RELIGHT_KEEP_STATUSES"):
            self.recording.save(self._testMethodName.removeprefix("test_"))
        self.unwatched.recover()
        rows = [bench.history()[0] for bench in self.benches]
        found = [(row["state"], row["exit_code"], row["cause"]) for row in rows]
        self.assertEqual(found, [watched, afterwards or watched], [row["reason"] for row in rows])
        self.assertEqual(code, 0 if watched == SUCCEEDED else 1, output)
        for row in rows[: 1 if afterwards else 2]:
            self.assertIn(says, row["reason"])
        return rows

    def test_success(self):
        self.start("sleep 5")
        for row in self.expect(SUCCEEDED):
            self.assertGreaterEqual(row["duration_ms"], 4000)

    def test_error(self):
        self.start("sleep 5; exit 3")
        self.expect(("failed", 3, "application_error"))

    def test_missing_command(self):
        self.start("", container={"command": ["absent"]})
        self.expect(("failed", 128, "invalid"), says="executable file not found")

    def test_failed_init_container(self):
        self.start("true", initContainers=[shell("fetch", "echo no such bucket; exit 22")])
        for row in self.expect(("failed", None, "init_failed"), says="the init container fetch exited with 22"):
            self.assertEqual(row["error"], "no such bucket")

    def test_native_sidecar(self):
        mesh = shell("mesh", "trap 'exit 143' TERM; sleep 3600 & wait", restartPolicy="Always")
        self.start("sleep 5", initContainers=[mesh])
        self.expect(SUCCEEDED)

    def test_native_sidecar_of_a_failed_driver(self):
        self.start("sleep 5; exit 3", initContainers=[shell("mesh", UNTIL_STOPPED, restartPolicy="Always")])
        self.expect(("failed", 3, "application_error"))

    def test_sidecar_that_stays(self):
        self.start("sleep 5", sidecar=shell("mesh", UNTIL_STOPPED))
        self.expect(SUCCEEDED, once=lambda pod: "terminated" in driver_state(pod))
        self.assertEqual([bench.pod()["status"]["phase"] for bench in self.benches], ["Running"] * 2)

    def test_sidecar_that_fails(self):
        self.start("sleep 5", sidecar=shell("mesh", "exit 9"))
        self.expect(SUCCEEDED)
        self.assertEqual(self.unwatched.pod()["status"]["phase"], "Failed")

    def test_out_of_memory(self):
        self.start("sleep 5; exec tail /dev/zero")
        self.expect(("failed", 137, "out_of_memory"))

    def test_init_container_out_of_memory(self):
        hog = shell("fetch", "sleep 5; exec tail /dev/zero", resources={"limits": {"memory": "32Mi"}})
        self.start("true", initContainers=[hog])
        self.expect(("failed", None, "init_failed"), says="OOMKilled")

    def start_with_a_small_volume(self, script, **pod):
        volumes = [{"name": "small", "emptyDir": {"sizeLimit": "1Mi"}}]
        self.start(script, container=SMALL, volumes=volumes, **pod)

    def keep_containers(self, pods):
        """An eviction's removal of a container races with the reading of its exit. It waits while the log stays."""
        logs = " ".join(f"/var/log/pods/*_{pod['metadata']['uid']}/{DRIVER}" for pod in pods)
        self.guest.run(f"chattr +i {logs}")
        self.addCleanup(self.guest.run, f"chattr -i {logs}")

    def expect_evicted_at_its_limit(self, exit_code):
        """Returns the phase of the pod that nobody watched."""
        watched, _ = self.expect(("failed", exit_code, "evicted"), says="exceeds the limit")
        self.assertGreater(watched["memory_gib_seconds"], 0)
        self.assertNotIn("has not started", self.unwatched.run("logs", "a")[1])
        return self.unwatched.pod()["status"]["phase"]

    def test_evicted_at_its_storage_limit(self):
        for _ in range(5):
            self.start_with_a_small_volume(f"{SPILL}; {UNTIL_STOPPED}")
            if self.expect_evicted_at_its_limit(ANY) == "Failed":
                return
        self.skipTest("each was judged right, but the kubelet never removed a container before it had read its exit")

    def test_evicted_at_its_storage_limit_and_called_a_success(self):
        self.start_with_a_small_volume(on_signals(USR1=SPILL, TERM="exit 0"))
        pods = self.running_pods()
        self.keep_containers(pods)
        for pod in pods:
            self.signal(pod, "USR1")
        self.assertEqual(self.expect_evicted_at_its_limit(0), "Succeeded")

    def test_evicted_after_a_success(self):
        self.start_with_a_small_volume("true", sidecar=shell("mesh", f"sleep 20; {SPILL}; {UNTIL_STOPPED}", **SMALL))
        self.expect(SUCCEEDED)
        self.assertIn(": Evicted: ", "".join(self.events(self.unwatched)))

    def restart_kubelet_with(self, **settings):
        self.keep_containers(self.running_pods())
        self.addCleanup(self.cluster.configure_kubelet)
        self.cluster.configure_kubelet(**settings)

    def test_evicted_by_a_node_that_is_short_of_memory(self):
        self.start(SLOW_TO_STOP)
        self.restart_kubelet_with(
            evictionSoft={"memory.available": "99%"},
            evictionSoftGracePeriod={"memory.available": "1s"},
            evictionMaxPodGracePeriod=30,
        )
        self.expect(("failed", 0, "evicted"), says="low on resource: memory")

    def test_refused_by_a_restarted_kubelet(self):
        self.start(SLOW_TO_STOP)
        self.restart_kubelet_with(systemReserved={"cpu": "995m"})
        # It may admit by the room that its Node had before, so it takes a second restart to be sure.
        node = f"/api/v1/nodes/{NODE}"
        self.until(lambda: self.plane.must("GET", node)["status"]["allocatable"]["cpu"] == "5m", "the smaller Node")
        if not any(": OutOfcpu: " in event for event in self.events(self.unwatched)):
            self.guest.run("systemctl restart kubelet")
        self.expect(("failed", ANY, "evicted"), says="OutOfcpu")  # its refusal may be reported before the exit

    def test_drained(self):
        self.start(UNTIL_STOPPED)
        for pod in self.running_pods():
            eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod["metadata"]["name"]}}
            self.plane.must("POST", f"{self.path_of(pod)}/eviction", eviction)
        self.expect(("failed", 0, "evicted"), ("lost", None, "deleted"), once=None)

    def set_deadline(self, pods):
        """A few seconds from now, however long they took to start."""
        for pod in pods:
            age = time.time() - datetime.fromisoformat(pod["status"]["startTime"]).timestamp()
            self.plane.must("PATCH", self.path_of(pod), {"spec": {"activeDeadlineSeconds": int(age) + 5}}, MERGE)

    def test_past_its_deadline(self):
        self.start(SLOW_TO_STOP)
        self.set_deadline(self.running_pods())
        self.expect(("failed", 0, "interrupted"))

    def test_past_its_deadline_after_a_success(self):
        self.start("true", sidecar=shell("mesh", UNTIL_STOPPED))
        self.set_deadline([self.await_driver("terminated", bench) for bench in self.benches])
        self.expect(SUCCEEDED)
        self.assertEqual(self.unwatched.pod()["status"]["reason"], "DeadlineExceeded")

    def test_past_its_deadline_before_its_start(self):
        self.start("true", initContainers=[shell("fetch", UNTIL_STOPPED)], activeDeadlineSeconds=30)
        self.expect(("failed", None, "interrupted"))

    def test_deleted(self):
        self.start(UNTIL_STOPPED)
        self.delete(self.running_pods())
        self.expect(("failed", 0, "deleted"), ("lost", None, "deleted"), once=None)

    def test_deleted_and_held_by_a_finalizer(self):
        self.start(UNTIL_STOPPED, metadata=HELD)
        self.delete(self.running_pods())
        self.expect(("failed", 0, "deleted"), ("lost", 0, "deleted"))

    def test_deleted_before_its_start(self):
        self.start("true", f"spark.kubernetes.container.image={ABSENT}", metadata=HELD)
        self.delete(self.pods_when(waits_for_its_image))
        self.expect(("failed", None, "deleted"))

    def test_deleted_in_its_init_container(self):
        self.start("true", initContainers=[shell("fetch", UNTIL_STOPPED)], metadata=HELD)
        self.delete(self.pods_when(lambda pod: "running" in str(pod["status"].get("initContainerStatuses"))))
        self.expect(("failed", None, "deleted"))

    def test_missing_image(self):
        self.start("true", f"spark.kubernetes.container.image={ABSENT}", "spark.relight.startTimeout=45s")
        self.expect(("failed", None, "start_timeout"), says=ABSENT, once=waits_for_its_image)
        self.assertEqual([self.plane.pods(bench.namespace) for bench in self.benches], [[], []])

    def test_kubelet_restarted(self):
        self.start(UNTIL_STOPPED)
        pods = self.running_pods()
        self.guest.run("systemctl restart kubelet")
        self.running_pods()
        self.assertIsNone(self.watcher.poll())
        for pod in pods:
            self.signal(pod, "TERM")
        self.expect(SUCCEEDED)

    def test_ended_while_the_kubelet_was_down(self):
        self.start(UNTIL_STOPPED)
        pods = self.running_pods()
        self.addCleanup(self.guest.run, "systemctl start kubelet")
        self.guest.run("systemctl stop kubelet")
        for pod in pods:
            self.signal(pod, "TERM")
        self.guest.run("systemctl start kubelet")
        self.expect(SUCCEEDED)

    def test_node_rebooted(self):
        self.start(UNTIL_STOPPED)
        self.running_pods()
        self.cluster.reboot()
        self.expect(("failed", 255, "node_lost"))
