"""Shows that the simulator can fail: plants each bug in a scratch copy, and requires that it is caught.

Arguments choose the bugs whose names contain them.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import TypedDict

ROOT = Path(__file__).resolve().parents[2]


class Bug(TypedDict):
    name: str
    file: str
    right: str
    wrong: str


def bugs() -> list[Bug]:
    return list(tomllib.loads(Path(__file__).with_suffix(".toml").read_text())["bug"])


def planted(bug: Bug, source: str) -> str:
    if source.count(bug["right"]) != 1:
        raise ValueError(f"{bug['name']}: {bug['file']} does not have exactly one {bug['right']!r}")
    return source.replace(bug["right"], bug["wrong"])


def run(*command: str | Path, tree: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=tree, capture_output=True, text=True, timeout=1800)


def build(tree: Path) -> None:
    built = run("ninja", "-C", "build", f"-j{os.cpu_count()}", "simulate", "sim_test", tree=tree)
    if built.returncode != 0:
        sys.exit(built.stdout)


def catcher(tree: Path) -> str | None:
    """What notices, of the two things that `./dev test` runs: 10,000 schedules, and the scripted races."""
    swept = run("build/tests/sim/simulate", "--fail-fast", tree=tree)
    if swept.returncode != 0:
        return swept.stdout.partition("\n")[0] or "the simulator crashes"
    raced = run("build/tests/sim/sim_test", "--gtest_filter=*Races*", tree=tree)
    failed = re.search(r"\[  FAILED  \] (\S+)", raced.stdout)
    return failed[1] if failed else None


def main() -> int:
    chosen = [bug for bug in bugs() if any(word in bug["name"] for word in sys.argv[1:] or [""])]
    missed = 0
    with tempfile.TemporaryDirectory(prefix="planted-") as scratch:
        tree = Path(scratch) / "relight"
        shutil.copytree(ROOT, tree, ignore=shutil.ignore_patterns("build*", "dist", ".git"))
        # A planted bug often leaves something unused, and should cost one file's compilation.
        options = ("-DCMAKE_COMPILE_WARNING_AS_ERROR=OFF", "-DCMAKE_UNITY_BUILD=OFF")
        run("cmake", "--preset", "release", *options, tree=tree).check_returncode()
        build(tree)
        if false_alarm := catcher(tree):
            sys.exit(f"with no bug planted: {false_alarm}")
        for bug in chosen:
            file = tree / bug["file"]
            source = file.read_text()
            file.write_text(planted(bug, source))
            build(tree)
            caught = catcher(tree)
            missed += caught is None
            print(f"{bug['name']}\n    {caught or 'NOT CAUGHT'}", flush=True)
            file.write_text(source)
    print(f"{len(chosen) - missed} passed, {missed} failed")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
