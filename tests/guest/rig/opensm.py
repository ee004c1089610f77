# SPDX-License-Identifier: MIT
"""OpenSM for one pair of softib ports."""

import signal
from collections.abc import Sequence

from .node import Job, Node
from .port import Port

PARTITIONS = "Default=0x7fff,ipoib : ALL=full;\nsecond=0x0012,ipoib : ALL=full;\n"


class OpenSM:
    """Runs on the first of the ports. Changes to the attributes apply from the next start."""

    def __init__(self, node: Node, ports: Sequence[Port], lids: Sequence[int]) -> None:
        self._node = node
        self._ports = ports
        self._folder = f"/var/lib/opensm-{ports[0].device}"
        self._job: Job | None = None
        self.lids = {port.guid: lid for port, lid in zip(ports, lids)}
        self.partitions = PARTITIONS
        self.qos_policy = ""  # any text turns QoS on
        self.options: list[str] = []

    @property
    def job(self) -> Job:
        """SIGSTOP to it freezes the SA."""
        assert self._job, "OpenSM is not running"
        return self._job

    @property
    def pid(self) -> int | None:
        return self._job.pid if self._job and self._job.running else None

    def log(self) -> str:
        path = f"{self._folder}/log"
        return self._node.read(path) if self._node.exists(path) else ""

    def start(self) -> None:
        """Returns once the subnet is up."""
        assert not self.pid, "OpenSM is running already"
        folder = self._folder
        self._node.run(["rm", "-rf", folder])
        self._node.put(f"{folder}/partitions", self.partitions)
        lids = (f"{guid:#018x} {lid:#06x} {lid:#06x}\n\n" for guid, lid in self.lids.items())
        self._node.put(f"{folder}/guid2lid", "".join(lids))
        self._node.put(f"{folder}/qos", self.qos_policy)
        qos = ["--qos", "--qos_policy_file", f"{folder}/qos"] if self.qos_policy else []
        self._job = self._node.spawn(
            [
                *(
                    "opensm",
                    "--guid",
                    hex(self._ports[0].guid),
                    "--Pconfig",
                    f"{folder}/partitions",
                ),
                *("--log_file", f"{folder}/log", "-d2"),  # which flushes each line
                *("--timeout", "2000", "--sweep", "0", *qos, *self.options),
            ],
            env={"OSM_CACHE_DIR": folder, "OSM_TMP_DIR": folder},
            keep=True,
        )
        self._await_sweep(after=0)

    def stop(self) -> None:
        """Kills it; the ports stay active, as they do when a real SM dies."""
        if self._job:
            self._job.kill()
            self._job = None

    def restart(self) -> None:
        self.stop()
        self.start()

    def _sweeps(self) -> int:
        return self.log().count("SUBNET UP")

    def _await_sweep(self, after: int) -> None:
        self.job.wait_for(lambda: self._sweeps() > after, "OpenSM's sweep")
        self.job.wait_for(lambda: all(p.state == "ACTIVE" for p in self._ports), "active ports")

    def sweep(self) -> None:
        """SIGHUP, and waits for the sweep. Without a switch, no trap ever starts one."""
        before = self._sweeps()
        self.job.signal(signal.SIGHUP)
        self._await_sweep(after=before)

    def set_partitions(self, partitions: str) -> None:
        self.partitions = partitions
        self._node.put(f"{self._folder}/partitions", partitions)
        self.sweep()

    def set_qos_policy(self, policy: str) -> None:
        """QoS must have been on since the start."""
        self.qos_policy = policy
        self._node.put(f"{self._folder}/qos", policy)
        self.sweep()

    def set_lid(self, port: Port, lid: int) -> None:
        """Restarts OpenSM with another LID for the port, whose link stays up."""
        self.lids[port.guid] = lid
        self.restart()
        self.job.wait_for(lambda: port.lid == lid, f"LID {lid} on {port.device}")
