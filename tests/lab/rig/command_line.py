# SPDX-License-Identifier: MIT
"""tests/lab/run."""

import argparse
import os
import signal
import subprocess
import sys
from pathlib import Path

import yaml

from .lab import Lab
from .map_site import MapSite
from .sandbox import Unavailable

DESCRIPTION = """\
Start a simulated fabric (ibsim and OpenSM) with ibresolved on node2, run COMMAND or a shell on
that node, and exit with its status. nodeN has the address 127.1.N/256.N%256.
"""

EPILOG = """\
COMMAND finds in its environment:
  IBRESOLVE_RUNTIME_DIR  where clients find the daemon
  IBRESOLVED_PID, IBRESOLVED_LOG, OPENSM_PID
  OPENSM_QOS_POLICY      the file that OpenSM reads on SIGHUP; it counts only with --qos
  IBRESOLVED_MAP_FOLDER  with --map: the fetcher's folder, for `ibresolved-map show`
  IBSIM_CONSOLE          a FIFO, as in: echo 'Unlink "node9"' >"$IBSIM_CONSOLE"
  IBLAB_NODE             set it to another node's name to run a program such as saquery there
  LD_PRELOAD, PATH       with the stand-in for the adapter, and resolve-cli

The programs come from $IBRESOLVED_BUILD, or else build/.
"""

PLAIN_QOS = "qos-ulps\ndefault : 0\nend-qos-ulps"
LAB_FAILED = 125  # as env and timeout do, to stay clear of the command's own statuses


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=DESCRIPTION, epilog=EPILOG, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    fabric = parser.add_mutually_exclusive_group()
    fabric.add_argument("--nodes", type=int, default=64, metavar="N", help="default: 64")
    fabric.add_argument("--fabric", type=Path, metavar="FILE", help="ibnetdiscover's output")
    parser.add_argument("--config", type=Path, metavar="FILE", help="YAML to merge over the lab's")
    parser.add_argument(
        "--private-run",
        action="store_true",
        help="give daemon and command their own /run, where ib_acme and librdmacm look",
    )
    parser.add_argument("--qos", action="store_true", help="turn QoS on, with every SL at 0")
    parser.add_argument(
        "--map",
        action="store_true",
        help="use the fabric map: start its publisher, nginx on loopback, and its fetcher",
    )
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="COMMAND...")
    return parser.parse_args()


def run_in(lab: Lab, arguments: argparse.Namespace) -> int:
    config = yaml.safe_load(arguments.config.read_text()) if arguments.config else None
    if arguments.map:
        site = MapSite(lab, quick=False)
        daemon = site.daemon(2, config, sandbox=arguments.private_run)
        if not site.publisher.next_lease().withheld:
            daemon.wait_for_log("using the fabric map of")
        map_env = {"IBRESOLVED_MAP_FOLDER": str(site.fetchers[daemon].folder)}
    else:
        daemon, map_env = lab.daemon(2, config, sandbox=arguments.private_run), {}
    env = daemon.env | {
        **map_env,
        "OPENSM_QOS_POLICY": str(lab.folder / "qos.conf"),
        "IBRESOLVED_PID": str(daemon.pid),
        "IBRESOLVED_LOG": str(daemon.log_file),
        "OPENSM_PID": str(lab.opensm.pid),
        "IBSIM_CONSOLE": str(lab.ibsim.console),
    }
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command:
        print(f"This shell is on node2 of {len(lab.nodes)}. Try: resolve-cli query node1")
        command = [os.environ.get("SHELL", "sh")]

    # The command keeps the terminal, so it stays out of the lab's process group, and Ctrl-C is
    # its to handle.
    signal.signal(signal.SIGINT, lambda *_: None)
    ends_with_us = ["setpriv", "--pdeathsig", "KILL", "--"]
    status = subprocess.call([*daemon.prefix, *ends_with_us, *command], env=env)
    return status if status >= 0 else 128 - status


def main() -> int:
    arguments = parse_arguments()
    try:
        qos = PLAIN_QOS if arguments.qos else None
        with Lab(arguments.nodes, fabric=arguments.fabric, qos=qos) as lab:
            return run_in(lab, arguments)
    except (OSError, RuntimeError, ValueError, Unavailable, yaml.YAMLError) as error:
        print(f"{sys.argv[0]}: {error}", file=sys.stderr)
        return LAB_FAILED
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
