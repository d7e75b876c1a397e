"""The packages of the build under test, made once for each process, and an empty root file system to run them in."""

import atexit
import functools
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from . import tools


def output_of(*words: str | Path, cwd: Path | None = None) -> str:
    result = subprocess.run(words, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode != 0:
        raise AssertionError(f"{words} exited with {result.returncode}:\n{result.stdout}{result.stderr}")
    return result.stdout


def scratch_folder() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="relight-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@functools.cache
def package(generator: str) -> Path:
    """CPack's DEB or TGZ."""
    work, dist = scratch_folder(), scratch_folder()
    config = tools.BINARY.parent / "CPackConfig.cmake"
    output_of("cpack", "--config", config, "-G", generator, "-B", work, "-D", f"CPACK_OUTPUT_FILE_PREFIX={dist}")
    (made,) = dist.iterdir()
    return made


@functools.cache
def unpacked_tarball() -> Path:
    folder = scratch_folder()
    output_of("tar", "-xzf", package("TGZ"), "-C", folder, "--strip-components=1")
    return folder


def in_empty_root(
    readable: Mapping[str, Path], writable: Mapping[str, Path], environment: Mapping[str, str], user: str = "1000"
) -> list[str]:
    """Bubblewrap's arguments for a read-only root that has only these mounts: no shell, libc, /proc or /dev."""
    words = ["--die-with-parent", "--unshare-user", "--uid", user, "--gid", user, "--clearenv"]
    for option, pairs in ("--ro-bind", readable), ("--bind", writable):
        words += [word for inside, outside in pairs.items() for word in (option, str(outside), inside)]
    words += [word for name, value in environment.items() for word in ("--setenv", name, value)]
    return [*words, "--remount-ro", "/", "--chdir", "/"]
