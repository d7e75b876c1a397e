"""Holds the manual to the program: its links, its commands and options, its settings, and the README's submission."""

import re
import subprocess
import unittest

from tests.support import tools
from tests.support.bench import DRIVER, BenchTest
from tests.support.help import commands, options_of
from tests.support.packages import output_of
from tests.support.plane import stop, wait_for

DOCS = tools.ROOT / "docs"
README, CONTRIBUTING = tools.ROOT / "README.md", tools.ROOT / "CONTRIBUTING.md"
PAGES = {page: page.read_text() for page in (README, CONTRIBUTING, tools.ROOT / "CHANGELOG.md", *DOCS.glob("*.md"))}


def anchors_of(text):
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Pages(unittest.TestCase):
    def test_every_link_leads_somewhere(self):
        broken = []
        for page, text in PAGES.items():
            prose = re.sub(r"```.*?```", "", text, flags=re.DOTALL)  # a C++ lambda looks like a link
            for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
                target = (page.parent / link).resolve() if link else page
                if not target.exists() or (anchor and anchor not in anchors_of(target.read_text())):
                    broken.append(f"{page.name}: {link}#{anchor}")
        self.assertEqual(broken, [])

    def test_every_source_path_exists(self):
        named = r"`((?:adapters|bench|deploy|engine|include|migrations|packaging|store|tests|tools)/[a-z0-9_./-]*)`"
        paths = {(page.name, path) for page, text in PAGES.items() for path in re.findall(named, text)}
        self.assertGreater(len(paths), 5)
        self.assertEqual({(page, path) for page, path in paths if not (tools.ROOT / path).exists()}, set())

    def test_the_readmes_figures_are_those_of_the_performance_page(self):
        section = PAGES[README].partition("## Figures")[2].partition("\n## ")[0]
        figures = re.findall(r"\d[\d,.]*\d(?: ms| MiB)?", section)
        self.assertGreater(len(figures), 3)
        self.assertEqual([figure for figure in figures if figure not in PAGES[DOCS / "performance.md"]], [])

    def test_the_readme_lists_every_page(self):
        listed = re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", PAGES[README], re.MULTILINE)
        self.assertCountEqual(listed, [page.name for page in DOCS.glob("*.md")])

    def test_the_reference_lists_exactly_the_commands(self):
        table = PAGES[DOCS / "commands.md"].partition("\n## ")[0]
        self.assertCountEqual(re.findall(r"^\| `([a-z]+)", table, re.MULTILINE), commands())

    def test_every_option_is_explained(self):
        """But for `submit`, whose options are Spark's."""
        mentioned = set(re.findall(r"--[a-z-]+", "".join(PAGES.values())))
        options = set().union(*(options_of(command) for command in commands() if command != "submit"))
        self.assertEqual(options - mentioned - {"--namespace", "--all-namespaces", "--output", "--filename"}, set())

    def test_every_command_line_has_a_real_command_and_real_options(self):
        text = "".join(PAGES.values()).replace("\\\n", "")
        lines = re.findall(r"(?:^|`|build/|-- )relight (?!help)([a-z]+)([^`#|\n\"']*)", text, re.MULTILINE)
        self.assertGreater(len(lines), 30)
        for command, rest in lines:
            self.assertIn(command, commands())
            self.assertLessEqual(set(re.findall(r" (--[a-z-]+)", rest)), options_of(command), command + rest)

    def test_every_dev_command_exists(self):
        offered = re.findall(r"^  ([a-z]+) ", output_of(tools.ROOT / "dev", "help"), re.MULTILINE)
        self.assertEqual(set(re.findall(r"\./dev ([a-z]+)", "".join(PAGES.values()))), set(offered))


class Examples(BenchTest):
    direct = True

    def test_the_reference_lists_exactly_the_settings(self):
        refusal = self.bench.run("submit", *self.bench.arguments("spark.relight.unknown=1"))[1]
        listed = re.findall(r"^\| `spark\.relight\.(\w+)`", PAGES[DOCS / "settings.md"], re.MULTILINE)
        self.assertCountEqual(listed, refusal.partition("there are ")[2].strip().split(", "))

    def test_the_readmes_submission(self):
        bench = self.bench
        script = re.findall(r"```sh\n(.*?)```", PAGES[README], re.DOTALL)[1]
        script = script.replace("https://k8s.example.com:6443", bench.url).replace("build/relight", str(tools.BINARY))
        script = re.sub(r"\betl\b", bench.namespace, script)
        self.plane.must("POST", f"{bench.api}/serviceaccounts", {"metadata": {"name": "spark"}})
        with open(bench.dir / "said", "w") as said:
            shell = subprocess.Popen(["sh", "-c", script], cwd=bench.dir, env=bench.env, stdout=said, stderr=said)
        self.addCleanup(stop, shell)
        self.assertTrue(wait_for(lambda: "Waiting for application" in (bench.dir / "said").read_text(), 60))
        bench.set_status(bench.expect_complete(), "Succeeded", {DRIVER: 0})
        self.assertEqual(shell.wait(60), 0)
        self.assertRegex((bench.dir / "said").read_text(), r"(?s)name: relight-driver.*exit code: 0.*State: +succeeded")
