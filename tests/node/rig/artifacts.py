"""What the guest boots from and imports. All but the packages under test is made once, under RELIGHT_CACHE."""

import hashlib
import os
import shutil
import sys
import tarfile
from collections.abc import Callable
from pathlib import Path

from tests.support import tools
from tests.support.packages import output_of

RIG = Path(__file__).parent
PACKAGING = tools.ROOT / "packaging"
RELEASE = "e436715"
SHELL, SPARK, RELIGHT = "localhost/shell:1", "localhost/spark:1", "localhost/relight"


def packaged(pattern: str) -> Path:
    """The newest such file that `./dev package` has left."""
    return max((tools.ROOT / "dist").glob(pattern), key=os.path.getmtime)


def _cached(name: str, sources: list[str | Path], make: Callable[[Path], object]) -> Path:
    """A folder that `make` has filled. It is made again, in place of the old one, when a source changes."""
    digest = hashlib.sha256()
    for source in sources:
        digest.update(source.read_bytes() if isinstance(source, Path) else source.encode())
    home = tools.CACHE / f"node-{name}"
    folder = home / digest.hexdigest()[:12]
    if not folder.exists():
        print(f"Making {home}", file=sys.stderr, flush=True)
        shutil.rmtree(home, ignore_errors=True)
        (unfinished := home / "unfinished").mkdir(parents=True)
        make(unfinished)
        unfinished.rename(folder)
    return folder


def disk() -> Path:
    """The folder with `disk`, `kernel`, `initrd`, and root's `key` for ssh."""
    kubelet = tools.install(f"kubernetes-node-{tools.KUBERNETES}", f"kubernetes-node={tools.KUBERNETES}")
    programs = kubelet / "bin/kubelet", tools.install("coredns-1.8.4", "coredns=1.8.4") / "bin/coredns"
    depends = output_of("dpkg-deb", "--field", packaged("*.deb"), "Depends").strip()
    script, added = RIG / "make_disk.sh", sorted(path for path in (RIG / "root").rglob("*") if path.is_file())
    sources: list[str | Path] = [script, *added, *map(str, programs), depends]
    return _cached("disk", sources, lambda folder: output_of(script, folder, depends, *programs))


def _image(name: str, files: list[str], *options: str) -> Path:
    context = RIG / "images"

    def make(folder: Path) -> None:
        output_of(PACKAGING / "image.sh", name, folder / "image.tar", "--file", context / files[0], *options, context)

    sources: list[str | Path] = [*(context / file for file in files), *options]
    return _cached(Path(files[0]).stem, sources, make) / "image.tar"


def shell_image() -> Path:
    return _image(SHELL, ["shell.Dockerfile"])


def spark_image() -> Path:
    files = ["spark.Dockerfile", "spark-entrypoint.sh", "Sum.java"]
    return _image(SPARK, files, f"--build-context=spark={tools.spark_home()}")


def release() -> Path:
    """The folder with the last release's `chart`, and its `image.tar`, whose tag is RELEASE."""

    def make(folder: Path) -> None:
        source = folder / "source"
        output_of("git", "archive", "--output", folder / "source.tar", RELEASE, cwd=tools.ROOT)
        with tarfile.open(folder / "source.tar") as archive:
            archive.extractall(source)
        output_of("./dev", "package", cwd=source)
        (tarball,) = source.glob("dist/*.tar.gz")
        output_of(PACKAGING / "image_of_tarball.sh", f"{RELIGHT}:{RELEASE}", folder / "image.tar", source, tarball)
        (source / "deploy/helm/relight").rename(folder / "chart")
        shutil.rmtree(source)
        (folder / "source.tar").unlink()

    return _cached("release", [RELEASE], make)
