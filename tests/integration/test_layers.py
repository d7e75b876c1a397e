"""Holds every #include against what its folder may use."""

import re
import unittest
from pathlib import PurePosixPath

from tests.support import tools

# Libraries by the first word of their headers. POSIX counts as one, so that the engine can do no I/O of its own.
EVERYWHERE = {"include", "std", "fmt", "nlohmann", "tl"}
CONTROLLERS_USE = {"engine/k8s", "engine/runtime", "engine/submission"}
MAY_USE = {
    "include": set(),
    "engine/k8s": set(),
    "engine/runtime": {"engine/k8s"},
    "engine/submission": {"engine/k8s", "engine/runtime"},
    "engine/controllers/submissions": CONTROLLERS_USE,
    "engine/controllers/foreign": CONTROLLERS_USE,
    "engine/controllers/spark_cluster": CONTROLLERS_USE,
    "engine/controllers/application": CONTROLLERS_USE,
    "engine/controllers/schedule": CONTROLLERS_USE,
    "engine/controllers/quota": CONTROLLERS_USE,
    "store": {"posix", "SQLiteCpp", "sqlite3"},
    "adapters/base": {"posix", "yaml-cpp", "openssl", "simdjson", "spdlog", "cctz"},
    "adapters/loop": {"posix", "adapters/base", "uv"},
    "adapters/kube": {"posix", "adapters/base", "adapters/loop", "curl", "simdjson"},
    "adapters/spark": {"posix", "adapters/base", "re2"},
    "adapters/manifest": {"posix", "adapters/base", "adapters/spark", "re2", "cctz"},
    "adapters/http": {"posix", "adapters/base", "adapters/loop", "microhttpd", "gnutls"},
    "adapters/handoff": {"posix", "adapters/base", "adapters/loop", "adapters/http", "adapters/spark"},
    "adapters/api": {"posix", "adapters/base", "adapters/http", "adapters/spark", "prometheus"},
    "adapters/cli": {"posix", "adapters/app", "adapters/base", "CLI"},
}
# The only place that wires parts together: it may use every folder below it, but none of the libraries that they wrap.
MAY_USE["adapters/app"] = (MAY_USE.keys() - {"adapters/cli"}) | {"posix", "cctz", "prometheus"}
# spark-submit's grammar is not CLI11's, so its options have a parser of their own.
SINGLE_HEADERS = {("adapters/cli", "adapters/spark/arguments.hpp")}
POSIX = r"(arpa|linux|netinet|sys)/.*|(dirent|fcntl|fnmatch|glob|grp|netdb|poll|pwd|sched|spawn|strings|unistd)\.h"
STANDARD_IO = {"cstdio", "filesystem", "fstream", "iostream", "random", "thread"}


def folder_of(path):
    """The most specific folder of the table that holds this path."""
    parents = (str(parent) for parent in PurePosixPath(path).parents)
    return next((parent for parent in parents if parent in MAY_USE), None)


def owner_of(header, quoted):
    if quoted:
        return "include" if header.startswith("relight/") else None if ".." in header else folder_of(header)
    if header in STANDARD_IO or re.fullmatch(POSIX, header):
        return "posix"
    return "std" if re.fullmatch(r"[a-z_]+", header) else re.split(r"[/.]", header)[0]


def violations(path, text):
    folder = folder_of(path)
    if folder is None:
        return [f"{path} is in no folder of the table"]
    return [
        f"{path} may not include {header}"
        for opening, header in re.findall(r'^\s*#\s*include\s*([<"])([^>"]+)', text, re.MULTILINE)
        if (folder, header) not in SINGLE_HEADERS
        and owner_of(header, opening == '"') not in EVERYWHERE | MAY_USE[folder] | {folder}
    ]


class Layers(unittest.TestCase):
    def test_every_include_is_allowed(self):
        files = [
            file for top in ("include", "engine", "store", "adapters") for file in (tools.ROOT / top).rglob("*.?pp")
        ]
        self.assertGreater(len(files), 30)
        found = [line for file in files for line in violations(file.relative_to(tools.ROOT), file.read_text())]
        self.assertEqual(found, [])

    def test_the_rule_can_fail(self):
        for path, header in (
            ("engine/submission/step.cpp", '"adapters/base/log.hpp"'),
            ("engine/submission/step.cpp", '"engine/../store/journal.hpp"'),
            ("engine/runtime/runner.cpp", '"engine/submission/step.hpp"'),
            ("engine/submission/step.cpp", '"engine/controllers/foreign/repair.hpp"'),
            ("engine/controllers/foreign/repair.cpp", '"engine/controllers/submissions/sweep.hpp"'),
            ("engine/submission/step.cpp", "<unistd.h>"),
            ("engine/submission/step.cpp", "<fstream>"),
            ("adapters/kube/client.cpp", "<uv.h>"),
            ("adapters/spark/steps/pod.cpp", "<yaml-cpp/yaml.h>"),
            ("adapters/app/submit.cpp", '"adapters/cli/output.hpp"'),
            ("adapters/app/submit.cpp", "<CLI/App.hpp>"),
            ("adapters/cli/commands.cpp", '"engine/step.hpp"'),
            ("adapters/cli/commands.cpp", '"store/audit.hpp"'),
            ("adapters/cli/commands.cpp", '"adapters/spark/render.hpp"'),
            ("adapters/unlisted/file.cpp", "<string>"),
        ):
            with self.subTest(path=path, header=header):
                self.assertEqual(len(violations(path, f"#include <limits>\n#include {header}\n")), 1)
