"""Why a driver or its executors do not start, from the pod's status to the history page."""

from tests.support.bench import DRIVER, is_conf_create
from tests.support.ends import container_status, create_executor
from tests.support.page import PageTest
from tests.support.plane import wait_for
from tests.support.quotas import WAIT, allow_cores
from tests.support.runs import Run


class Pending(PageTest):
    scheduler = True
    collector = False

    def setUp(self):
        super().setUp()
        room = {"cpu": "4", "memory": "16Gi", "pods": "10"}
        node = {"metadata": {"name": self.bench.namespace}, "status": {"capacity": room, "allocatable": room}}
        self.plane.must("POST", "/api/v1/nodes", node)
        self.addCleanup(self.plane.must, "DELETE", f"/api/v1/nodes/{self.bench.namespace}")

    def wait_on_the_node(self, pod, **waiting):
        """What a kubelet reports, once the scheduler has given it the pod."""
        path = f"{self.bench.api}/pods/{pod['metadata']['name']}"
        self.browser.wait(lambda: self.plane.must("GET", path)["spec"].get("nodeName"))
        self.bench.set_status(pod, "Pending", containerStatuses=[container_status(DRIVER, waiting=waiting)])

    def test_each_reason_is_shown_with_its_remedy(self):
        self.submit("huge", "spark.driver.cores=64")
        denied = 'Back-off pulling image "spark:4": pull access denied'
        self.wait_on_the_node(self.submit("pull"), reason="ImagePullBackOff", message=denied)
        mounting = self.submit("mount", "spark.kubernetes.driver.secrets.vault=/vault")
        self.wait_on_the_node(mounting, reason="ContainerCreating")
        self.wait_on_the_node(self.submit("fine"), reason="ContainerCreating")
        self.visit(view="attention")
        self.browser.await_texts("#stuck h3 a", ["huge", "pull", "mount"])
        for place, (reason, remedy) in enumerate(
            (
                ("0/1 nodes are available: 1 Insufficient cpu", "add or free nodes"),
                (f"ImagePullBackOff: {denied}", "the pull secrets"),
                ("it mounts what does not exist: Secret vault", "create what it mounts"),
            )
        ):
            with self.subTest(reason):
                entry = f"#stuck li:nth-child({place + 1})"
                self.browser.await_words(entry, reason)
                self.browser.element(f"{entry} a").click()
                self.browser.await_words(".waiting", reason)
                self.assertIn(remedy, self.browser.text(".waiting"))
        self.assertRegex(self.browser.text("#attention"), "two minutes.*five minutes")

    def test_a_driver_without_executors_is_shown_with_their_reason(self):
        pod = self.submit("starved")
        Run(self.bench, pod, 301)
        create_executor(self.bench, pod, 1, cpu="64")
        self.visit(view="attention", open="starved")
        for part in ("#stuck", ".waiting"):
            self.browser.await_words(part, "1 Insufficient cpu")
        self.assertEqual(self.browser.text(".executor-counts"), "None has started")

    def test_stuck_does_not_hide_recovered(self):
        self.bench.interrupt(is_conf_create, False, "spark.relight.id=a", "spark.driver.cores=64")
        self.visit()
        self.browser.await_texts("#list .badge", ["released", "stuck", "recovered"])
        self.browser.press("a")
        self.browser.await_texts("#stuck .badge", ["released", "recovered"])


class Queued(PageTest):
    collector = True

    def test_a_queued_one_shows_its_place_and_what_is_short(self):
        allow_cores(self.bench, 2)
        self.submit("first", *WAIT)
        for name in ("second", "third"):
            self.bench.start("submit", *self.bench.arguments(f"spark.relight.id={name}", *WAIT))
            self.assertTrue(wait_for(lambda name=name: self.bench.history("--id", name), 60))
        self.visit(open="third")
        for words in ("at place 2 in the queue", "requests.cpu"):
            self.browser.await_words(".waiting", words)
