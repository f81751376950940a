"""A Ray cluster whose hosts are network namespaces of this machine, with no route out.

Each host has its own processes and its own Ray folder. A worker host sees neither this project's
code nor the study's files. Needs root and iproute2.
"""

import contextlib
import os
import secrets
import shlex
import subprocess
import sys
import time
from pathlib import Path

import psutil

from support import ROOT

BIN = Path(sys.executable).parent
_SCRATCH = "/mnt"  # Each host mounts its own there.


def _run(*command):
    subprocess.run(command, check=True)


class Cluster:
    address = "10.77.0.1:6379"

    def __init__(self, private_folders):
        self._prefix, self._hosts = f"sweep{os.getpid()}", {}
        self._hidden = [ROOT / "sweep", ROOT / "tasks", ROOT / "tests", *private_folders]
        self.environment = os.environ | {
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_TMPDIR": _SCRATCH,
            # A dead node is noticed in seconds, not in half a minute.
            "RAY_health_check_period_ms": "1000",
            "RAY_health_check_timeout_ms": "3000",
            "RAY_health_check_failure_threshold": "3",
            "RAY_gcs_rpc_server_reconnect_timeout_s": "15",
        }
        self._namespaces = []

    def __enter__(self):
        self._add_namespace("switch")
        self._ip("switch", "link add bridge type bridge")
        self._ip("switch", "link set bridge up")
        return self

    def __exit__(self, *_):
        for number in [*self._hosts]:
            self.kill(number)
        for name in self._namespaces:
            _run("ip", "netns", "delete", name)

    def _add_namespace(self, name):
        _run("ip", "netns", "add", f"{self._prefix}-{name}")
        self._namespaces.append(f"{self._prefix}-{name}")

    def _ip(self, namespace, command):
        _run("ip", "-n", f"{self._prefix}-{namespace}", *command.split())

    def start(self, number, cpus=1, dashboard=False, memory=4 * 10**9, ray=True):
        """Host 1 is the head. A number can be used again once its host is killed."""
        if f"{self._prefix}-{number}" not in self._namespaces:
            self._add_namespace(number)
            self._ip(
                "switch", f"link add h{number} type veth peer eth0 netns {self._prefix}-{number}"
            )
            self._ip("switch", f"link set h{number} master bridge up")
            self._ip(number, f"address add 10.77.0.{number}/24 dev eth0")
            self._ip(number, "link set eth0 up")
            self._ip(number, "link set lo up")
        role = (
            f"--head --include-dashboard={dashboard}"
            if number == 1
            else f"--address={self.address}"
        )
        emptied = [_SCRATCH, "/dev/shm", *(self._hidden if number > 1 else ())]
        script = [
            *(f"mount -t tmpfs none {shlex.quote(str(folder))}" for folder in emptied),
            f"cd {_SCRATCH}",
            f"hostname host{number}",
            f"ray start {role} --node-ip-address=10.77.0.{number} --num-cpus={cpus} "
            f"--memory={memory} --object-store-memory=500000000 --disable-usage-stats >ray.log"
            if ray
            else "true",
            "echo ready",
            "while true; do sleep 1000; done",
        ]
        isolated = "unshare --mount --uts --pid --fork --kill-child --mount-proc bash -ec"
        host = self._hosts[number] = psutil.Popen(
            [
                "ip",
                "netns",
                "exec",
                f"{self._prefix}-{number}",
                *isolated.split(),
                "\n".join(script),
            ],
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert b"ready\n" in host.stdout

    def command(self, *arguments, cwd, host=1, **environment):
        """Starts a program on a host."""
        (first,) = self._hosts[host].children()
        enter = ["nsenter", f"--target={first.pid}", "--net", "--mount", "--uts", "--pid"]
        return subprocess.Popen(
            [*enter, f"--wdns={cwd}", *map(str, arguments)],
            env=self.environment | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def processes(self, title, hosts=None):
        """Those whose program or its first arguments have `title` in them."""
        found = []
        for number in hosts or self._hosts:
            for process in self._hosts[number].children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    found += [process] * (title in " ".join(process.cmdline()[:3]))
        return found

    def kill(self, number):
        host = self._hosts.pop(number)
        everything = host.children(recursive=True)
        host.kill()
        host.communicate()
        deadline = time.monotonic() + 10
        while time.monotonic() < deadline and any(map(_is_alive, everything)):
            time.sleep(0.05)

    def cut_off(self, number):
        self._ip("switch", f"link set h{number} down")


def _is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
