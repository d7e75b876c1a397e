"""A Debian 12 under qemu. It can reach one port of this machine's loopback and nothing else, and keeps no change."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

from tests.support.plane import free_port, stop, wait_for

from . import artifacts

# From the ranges that are reserved for examples. The files of root/ have them too.
NETWORK, ADDRESS = "192.0.2.0/24", "192.0.2.15"
SERVICES, API_SERVER = "192.0.2.128/25", "192.0.2.129"  # the Service `kubernetes` gets the first, so no proxy is needed
PATIENCE = 600


def _accelerator() -> list[str]:
    """A /dev/kvm without the processor's support runs only kernels that were built for it."""
    has_support = re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text())
    if has_support and os.access("/dev/kvm", os.R_OK | os.W_OK):
        return ["-accel", "kvm", "-cpu", "host"]
    return ["-accel", "tcg", "-cpu", "Nehalem"]  # later ones have vector instructions, which are slow to emulate


class Guest:
    def __init__(self, folder: Path, api_port: int):
        self.dir, self.api_port, self.boot = folder, api_port, artifacts.disk()
        self.ssh_port, self.kubelet_port = free_port(), free_port()

    def __enter__(self) -> "Guest":
        network = [
            f"user,model=virtio-net-pci,restrict=on,ipv6=off,net={NETWORK}",
            f"hostfwd=tcp:127.0.0.1:{self.ssh_port}-{ADDRESS}:22",
            f"hostfwd=tcp:127.0.0.1:{self.kubelet_port}-{ADDRESS}:{self.kubelet_port}",
            f"guestfwd=tcp:{API_SERVER}:443-cmd:socat STDIO TCP:127.0.0.1:{self.api_port}",
        ]
        options = {
            "-m": "4G",
            "-display": "none",
            "-serial": f"file:{self.dir}/console.log",
            "-kernel": f"{self.boot}/kernel",
            "-initrd": f"{self.boot}/initrd",
            "-append": "root=/dev/vda rw console=ttyS0 quiet mitigations=off apparmor=0",
            "-drive": f"file={self.boot}/disk,format=raw,if=virtio,snapshot=on",
            "-device": "virtio-rng-pci",
            "-nic": ",".join(network),
        }
        accelerator = _accelerator()
        print(f"Booting the guest with {accelerator[1]}", file=sys.stderr, flush=True)
        words = [*accelerator, "-nodefaults", *(word for option in options.items() for word in option)]
        # The kernel ends it if this process is killed.
        self.process = subprocess.Popen(
            ["setpriv", "--pdeathsig=KILL", "qemu-system-x86_64", *words], stdin=subprocess.DEVNULL
        )
        try:
            self._await_login()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        stop(self.process)

    def reset(self) -> None:
        """As after a crash: no process is told. Returns once it has booted again."""
        before = self.run("cat /proc/sys/kernel/random/boot_id")
        self.run(
            "sync; systemd-run --on-active=1 --timer-property=AccuracySec=1ms sh -c 'echo b > /proc/sysrq-trigger'"
        )
        wait_for(lambda: self._ssh("true", b"").returncode != 0, PATIENCE, 1)
        self._await_login()
        if self.run("cat /proc/sys/kernel/random/boot_id") == before:
            raise RuntimeError("the guest was not reset")

    def _await_login(self) -> None:
        def answers() -> bool:
            return self._ssh("true", b"").returncode == 0

        wait_for(lambda: self.process.poll() is not None or answers(), PATIENCE, 2)
        if not answers():
            raise RuntimeError("the guest did not boot:\n" + (self.dir / "console.log").read_text()[-2000:])
        self.run(f"date --set=@{time.time():.3f}")  # it booted with whole seconds

    def _ssh(self, script: str, given: bytes) -> subprocess.CompletedProcess[bytes]:
        options = {
            "BatchMode": "yes",
            "ConnectTimeout": "20",
            "ControlMaster": "auto",
            "ControlPath": f"{self.dir}/ssh",
            "ControlPersist": str(PATIENCE),
            "IdentitiesOnly": "yes",
            "IdentityFile": f'"{self.boot}/key"',
            "LogLevel": "ERROR",
            "Port": str(self.ssh_port),
            "ServerAliveInterval": "30",
            "StrictHostKeyChecking": "accept-new",
            "UserKnownHostsFile": f"{self.dir}/known_hosts",
        }
        words = ["ssh", "-F", "none", *(f"-o{name}={value}" for name, value in options.items()), "root@127.0.0.1"]
        return subprocess.run([*words, f"set -e; {script}"], input=given, capture_output=True, timeout=2 * PATIENCE)

    def run(self, script: str, given: bytes = b"") -> str:
        """The output of a shell script, which root runs with that input."""
        result = self._ssh(script, given)
        if result.returncode != 0:
            raise AssertionError(
                f"`{script}` exited with {result.returncode}:\n{(result.stdout + result.stderr).decode()}"
            )
        return result.stdout.decode()

    def write(self, path: str, content: bytes) -> None:
        self.run(f"cat > {path}", content)
