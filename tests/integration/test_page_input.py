"""The history page's filters, times and keyboard."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from tests.support.daemon import USER
from tests.support.page import IDS, PageTest


class Filters(PageTest):
    def test_filters_are_in_the_address_and_back_undoes_them(self):
        self.end(self.submit("a", name="daily-etl"), 1)
        self.submit("b[1]", "spark.kubernetes.driver.label.team=data", name="etl-hourly")
        self.bench.submit("spark.relight.id=c")
        self.visit()
        self.browser.await_texts(IDS, ["c", "b[1]", "a"])
        self.browser.press("/")
        self.browser.press("etl")
        self.browser.await_texts(IDS, ["b[1]", "a"])
        Select(self.browser.element("[name=state]")).select_by_visible_text("failed or lost")
        self.browser.await_texts(IDS, ["a"])
        shared = self.browser.driver.current_url
        self.browser.driver.back()
        self.browser.await_texts(IDS, ["b[1]", "a"])

        self.browser.open(shared)
        self.browser.await_texts(IDS, ["a"])
        self.assertEqual(self.browser.element("[name=app]").get_property("value"), "etl")
        for place, found in (
            ({"app": "etl*"}, ["b[1]"]),
            ({"id": "b[1]"}, ["b[1]"]),
            ({"label": "team=data"}, ["b[1]"]),
            ({"origin": "cli"}, ["c"]),
            ({"user": f"{USER}@127.0.0.1"}, ["b[1]", "a"]),
        ):
            with self.subTest(place):
                self.visit(**place)
                self.browser.await_texts(IDS, found)
        self.visit(recovered="true")
        self.browser.await_words("#list", "No submission matches")

    def test_a_bad_link_or_filter_names_its_fault(self):
        self.visit(since="yesterday-ish", open="nobody")
        self.browser.await_words("#list", 'since: "yesterday-ish" is not a time')
        self.browser.await_words("#story", "No such submission")
        self.visit(namespace="elsewhere")
        self.browser.await_words("#list", "this daemon does not serve")
        self.assertEqual(self.browser.texts("#trouble"), [])

    def test_a_filter_typed_without_enter_survives_the_next_tap(self):
        self.end(self.submit("ours", "spark.kubernetes.driver.label.team=data"), 0)
        self.end(self.submit("theirs"), 0)
        for identity in ("ours", "theirs"):
            self.await_state(identity, "succeeded")
        for press in (self.browser.tap, self.browser.click_slowly):
            for target, effect in (
                ("#periods a:nth-child(2)", "since=1h"),
                (".legend .state-succeeded", "state=succeeded"),
                ("#list tr:last-child td.app", "open=ours"),
            ):
                with self.subTest(press=press.__name__, target=target):
                    self.visit(origin="api")
                    self.browser.await_texts(IDS, ["theirs", "ours"])
                    self.browser.fill("label", "team=data")
                    press(target)
                    self.browser.wait(lambda effect=effect: effect in self.browser.driver.current_url)
                    self.assertIn("label=team%3Ddata", self.browser.driver.current_url)
                    self.browser.await_texts(IDS, ["ours"])
                    self.assertEqual(self.browser.value("label"), "team=data")

    def test_a_search_ignores_case_whatever_its_brackets(self):
        long = "Long" * 128
        for identity, name in (("Run[A]", "Daily-ETL"), ("runa", "etl[x]"), ("Été-7", "^Straße]"), (long, "other")):
            self.submit(identity, name=name)
        for place, found in (
            ({"app": "eTl"}, ["runa", "Run[A]"]),
            ({"app": "ETL[X"}, ["runa"]),
            ({"app": "ETL[*"}, ["runa"]),
            ({"app": "^STRAßE]"}, ["Été-7"]),
            ({"app": "[b-d]*"}, ["Run[A]"]),
            ({"app": "[^dEO]*[]]"}, ["Été-7"]),
            ({"id": "run[a]"}, ["Run[A]"]),
            ({"id": "RUN[A]*"}, ["runa"]),
            ({"id": "RUN[[]a]*"}, ["Run[A]"]),
            ({"id": "éTÉ[X-]?"}, ["Été-7"]),
            ({"id": long.replace("L", "l", 1)}, [long]),
            ({"id": "runa", "namespace": self.bench.namespace.upper()}, ["runa"]),
        ):
            with self.subTest(place):
                self.visit(**place)
                self.browser.await_texts(IDS, found)


class Times(PageTest):
    def live_in(self, zone):
        self.browser.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": zone})
        self.addCleanup(self.browser.driver.execute_cdp_cmd, "Emulation.setTimezoneOverride", {"timezoneId": ""})

    def await_place(self, name, value):
        self.browser.wait(lambda: parse_qs(urlsplit(self.browser.driver.current_url).fragment).get(name) == [value])

    def test_times_are_utc_until_local_time_is_chosen(self):
        self.live_in("Etc/GMT-2")
        self.submit("a")
        accepted = self.daemon.call("GET", "/api/v1/status?id=a")[1]["timeline"][0]["at"]
        self.visit(open="a")
        self.browser.await_texts(".step:first-child time", [accepted[11:-1]])
        self.browser.press("u")
        self.browser.await_texts(".step:first-child time", [f"{(int(accepted[11:13]) + 2) % 24:02}{accepted[13:-1]}"])

    def test_since_and_until_are_read_in_the_zone_and_the_forms_that_are_shown(self):
        east = 2 if datetime.now(UTC).hour < 12 else -2  # so that the day does not change under the test
        self.live_in(f"Etc/GMT{-east:+}")
        self.submit("a")
        self.submit("b")
        accepted = self.record("b")["accepted_at"]
        local = (datetime.fromisoformat(accepted) + timedelta(hours=east)).strftime("%F %T.%f")[:-3]
        self.visit(since="90m")
        self.browser.press("u")
        self.browser.await_texts(".zone", ["(local time)"] * 2)
        self.browser.fill("since", local, Keys.ENTER)
        self.browser.await_texts(IDS, ["b"])
        self.await_place("since", accepted)
        self.browser.element("#zone").click()
        self.assertTrue(accepted.replace("T", " ").startswith(self.browser.value("since")))
        self.browser.element("#zone").click()

        for typed, meant in (
            ("2026-01-31 08:00", f"2026-01-31T{8 - east:02}:00:00.000Z"),
            ("2026-01-31", "2026-01-30T22:00:00.000Z" if east > 0 else "2026-01-31T02:00:00.000Z"),
            ("2026-01-31T08:00:00Z", "2026-01-31T08:00:00.000Z"),
            (local[11:], accepted),
        ):
            with self.subTest(typed):
                self.browser.fill("since", typed, Keys.ENTER)
                self.await_place("since", meant)
        self.browser.fill("since", "2026-02-31 08:00", Keys.ENTER)
        self.browser.await_words("#list", '"2026-02-31 08:00" is not a time')

    def test_now_is_a_time(self):
        self.submit("a")
        self.visit(until="now")
        self.browser.await_texts(IDS, ["a"])
        self.browser.fill("since", "Now", Keys.ENTER)
        self.browser.await_words("#list", "No submission")


class Keyboard(PageTest):
    def test_the_keyboard_reaches_everything(self):
        for identity in "abc":
            self.submit(identity)
        self.visit()
        self.browser.await_texts(IDS, ["c", "b", "a"])
        self.browser.press("j", "j", "j", "k", Keys.ENTER)
        self.browser.await_words("#submission h2", "/ b")
        self.assertEqual(self.focused(), "submission")
        self.browser.press("j")
        self.browser.await_words("#submission h2", "/ a")
        self.browser.press(Keys.ESCAPE)
        self.browser.await_texts("#submission", [])
        self.assertEqual(self.focused(), "a")
        self.browser.press("a")
        self.browser.await_words("#stuck-title", "Stuck now")
        self.browser.press("/")
        self.browser.wait(lambda: self.browser.run("return document.activeElement.name") == "app")
        self.browser.press(Keys.TAB, "a", Keys.ENTER)
        self.browser.await_texts(IDS, ["a"])
        self.browser.press(Keys.ESCAPE, "?")
        self.browser.await_words("dialog", "Next and previous submission")

    def test_pages_turn_both_ways_and_keep_the_focus(self):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self.submit, [f"job-{number}" for number in range(101)]))
        ids = [row["id"] for row in self.bench.history("--limit", "101")]
        self.visit()
        for turn, first in (("older", 50), ("older", 100), ("newer", 50)):
            self.browser.element(f"[data-key={turn}]").send_keys(Keys.ENTER)
            self.browser.await_texts(IDS, ids[first : first + 50])
            self.browser.press(Keys.TAB)
            self.assertEqual(self.focused(), ids[first])
        for key, first in (("n", 100), ("p", 50), ("p", 0)):
            self.browser.press(key)
            self.browser.await_texts(IDS, ids[first : first + 50])
            self.assertEqual(self.focused(), "list")

    def test_an_open_submission_is_next_to_its_row(self):
        for identity in "abcd":
            self.submit(identity)
        self.visit(open="d")
        self.browser.element("#list tr:nth-child(2) .id a").click()
        self.browser.await_words("#submission h2", "/ c")
        self.assertEqual(self.focused(), "submission")
        row = self.browser.element(".entry.open a")
        row.send_keys(Keys.TAB)
        self.assertEqual(self.focused(), "copy")
        row.send_keys(Keys.ENTER)
        self.await_focus("submission")

    def test_escape_leaves_the_focus_in_the_list(self):
        self.submit("a")
        self.submit("b")
        for width in (1440, 360):
            self.browser.emulate(width)
            for listed, focus in (("a", "a"), ("b", "list")):
                with self.subTest(width=width, listed=listed):
                    self.visit(open="a", id=listed)
                    self.browser.wait(lambda: self.browser.run("return document.querySelector('.entry')"))
                    self.browser.press(Keys.ESCAPE)
                    self.await_focus(focus)
        self.browser.press("/", Keys.ESCAPE)
        self.await_focus("list")
