"""Installs the real programs that the tests run against, once, from conda-forge."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("RELIGHT_BINARY", ROOT / "build" / "relight")).absolute()
CACHE = Path(os.environ.get("RELIGHT_CACHE") or Path.home() / ".cache" / "relight").absolute()
KUBERNETES = "1.34.3"
SPARK_VERSIONS = {"3.5": "3.5.5", "4.0": "4.0.1", "4.1": "4.1.2"}


def install(name: str, *specs: str) -> Path:
    """The prefix that holds these packages. One that an interruption left unfinished is made again."""
    prefix = CACHE / name
    done = prefix / ".complete"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            micromamba = shutil.which("micromamba") or shutil.which(CACHE / "bin" / "micromamba")
            if not micromamba:
                raise RuntimeError(f"installing {name} needs micromamba, which `./dev test` fetches")
            print(f"Installing {name} in {CACHE}", file=sys.stderr, flush=True)
            shutil.rmtree(prefix, ignore_errors=True)
            subprocess.run(
                [micromamba, "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", *specs],
                check=True,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
            )
            done.touch()
    return prefix


def kubernetes_bin(version: str = KUBERNETES) -> Path:
    """The folder with etcd, kube-apiserver, kube-scheduler and kube-controller-manager."""
    return install(f"kubernetes-{version}", f"kubernetes-server={version}", "etcd") / "bin"


def kubectl() -> Path:
    return install(f"kubectl-{KUBERNETES}", f"kubernetes-client={KUBERNETES}") / "bin/kubectl"


def helm() -> Path:
    return install("helm-4.2.0", "kubernetes-helm=4.2.0") / "bin/helm"


def spark_home(line: str = "4.1") -> Path:
    """A real Spark of that release line. It needs a Java 17 on PATH."""
    version = SPARK_VERSIONS[line]
    prefix = install(f"spark-{version}", "--no-deps", f"pyspark={version}", "python=3.11")
    return prefix / "lib" / "python3.11" / "site-packages" / "pyspark"


def airflow_bin() -> Path:
    return install("airflow-3.1.8", "python=3.12", "apache-airflow=3.1.8", "sqlalchemy<2.1") / "bin"


def linters_bin() -> Path:
    return install("linters-1", "ruff=0.16.9", "mypy=2.3.0") / "bin"
