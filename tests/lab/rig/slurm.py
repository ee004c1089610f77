# SPDX-License-Identifier: MIT
"""Debian's Slurm on the hosts of a RailSite."""

import os
from pathlib import Path

from .paths import CLI, built
from .processes import Command, Service
from .rail_site import RailSite
from .sandbox import Sandbox, UserNamespace
from .shell import Shell

NETWORK = "192.0.2"
HEAD = f"{NETWORK}.254"

SETTINGS = """
ClusterName=lab
SlurmctldHost=head({head})
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir=/run/slurmd
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
Prolog={prolog}
PrologFlags=Alloc
PartitionName=all Nodes=ALL Default=YES
"""

# Slurm's processes leave the lab's process group, but none outlives this PID namespace.
MACHINE = ["unshare", "--uts", "--pid", "--fork", "--mount-proc", "sh", "-ec"]
BOOT = 'hostname "$0"; "$@" & wait $!'


class Slurm(Shell):
    """As a Shell it is the head node, which runs slurmctld, srun and the like.

    Each host runs slurmd in its sandbox, with resolve-cli in /usr/local/bin. An Ethernet bridge on
    the head node joins the sandboxes, and nothing else. All of it ends with the site.
    """

    def __init__(self, site: RailSite, prolog: Path) -> None:
        node = site.labs[0].node(1)
        self.folder = node.workspace.new_folder("slurm")
        users = UserNamespace(node.workspace)
        head = Sandbox(node, network=True, users=users)
        env = {"SLURM_CONF": str(self.folder / "slurm.conf"), "LD_PRELOAD": ""}
        super().__init__(node.workspace, env, head.prefix)
        self.sandboxes = {host.number: site.sandbox(host.number, users) for host in site.hosts}

        self._configure(site, prolog)
        head.use_etc_hosts(site.etc_hosts)
        self._cable()
        self._start_munge(head)
        controller = self._boot(head, "head", ["slurmctld", "-D"])
        controller.wait_for_log("Running as primary controller")
        programs = self.folder / "bin"
        programs.mkdir()
        (programs / CLI.name).symlink_to(built(CLI))
        for sandbox in self.sandboxes.values():
            sandbox.run(["mount", "--bind", programs, "/usr/local/bin"])
            self._boot(sandbox, sandbox.node.name, ["slurmd", "-D"])
        controller.wait_until(lambda: self.node_states() == {"idle"}, "the nodes to register")

    def node_states(self) -> set[str]:
        return set(self.run(["sinfo", "--noheader", "--format=%T"]).stdout.split())

    def _configure(self, site: RailSite, prolog: Path) -> None:
        nodes = (f"NodeName={h.name} NodeAddr={NETWORK}.{h.number}\n" for h in site.hosts)
        settings = SETTINGS.format(head=HEAD, folder=self.folder, prolog=prolog)
        Path(self.env["SLURM_CONF"]).write_text("".join(nodes) + settings)
        # The plug-in for version 2 would ask the machine's systemd for a scope.
        (self.folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")

    def _cable(self) -> None:
        def ip(place: Shell, *commands: str) -> None:
            place.run(["ip", "-batch", "-"], input="\n".join(commands) + "\n")

        ip(self, "link add name br0 up type bridge", f"address add {HEAD}/24 dev br0")
        for number, sandbox in self.sandboxes.items():
            far_end = f"peer name eth0 netns {sandbox.pid}"
            ip(self, f"link add name to{number} up master br0 type veth {far_end}")
            ip(sandbox, "link set eth0 up", f"address add {NETWORK}.{number}/24 dev eth0")

    def _start_munge(self, head: Sandbox) -> None:
        key, socket = self.folder / "munge.key", self.folder / "munge.socket"
        key.touch(0o600)
        key.write_bytes(os.urandom(32))
        command = ["munged", "--foreground", f"--key-file={key}", f"--socket={socket}"]
        command += ["--pid-file=/run/munged.pid", "--seed-file=/run/munged.seed"]
        self._boot(head, "head", command).wait_until(socket.exists, "munged to listen")

    def _boot(self, place: Sandbox, hostname: str, command: Command) -> Service:
        log = self.folder / f"{command[0]}-{hostname}.log"
        words = [*place.prefix, *MACHINE, BOOT, hostname, *command]
        service = Service(self.workspace, log, words, self.env)
        service.start()
        return service
