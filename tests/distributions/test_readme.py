# SPDX-License-Identifier: MIT
"""The README's commands, as an ordinary user types them on a fresh system."""

import re
import subprocess

import pytest

from lab.rig.paths import REPOSITORY

HOME = "/home/user"

# There is no systemd and no adapter, so the lab starts the installed daemon, and the peer is its.
ON_A_LAB_NODE = """
mkdir -p installed/daemon
ln -s /usr/sbin/ibresolved installed/daemon/
ln -s ../build/tests installed/
IBRESOLVED_BUILD=installed tests/lab/run sh -ex ~/on-node
"""


@pytest.mark.parametrize("version", [12, 13])
def test_readme(new_root, version):
    root = new_root(version, "git sudo")
    root.write("etc/apt/apt.conf.d/90yes", "APT::Get::Assume-Yes true;")
    root.write("etc/sudoers.d/user", "user ALL=NOPASSWD: ALL\n")
    root.run("useradd --create-home user")
    clone = root.folder / f".{HOME}/ibresolved"
    subprocess.run(["git", "clone", "--quiet", "--no-hardlinks", REPOSITORY, clone], check=True)

    blocks = re.findall(r"```sh\n(.*?)```", (clone / "README.md").read_text(), re.DOTALL)
    lines = "".join(blocks).replace("SOME-PEER", "node9").splitlines(keepends=True)
    on_node = [line for line in lines if "resolve-cli" in line]
    others = [line for line in lines if line not in on_node]
    root.write(f".{HOME}/on-node", "".join(on_node).replace("sudo ", ""))
    root.write(f".{HOME}/steps", "cd ibresolved\n" + "".join(others) + ON_A_LAB_NODE)

    output = root.run(f"chown -R user: {HOME}; su - user -c 'sh -ex steps'", network=True)
    lab = re.search(r"(\d+) passed(?:, (\d+) skipped)?", output)
    print(lab[0])
    assert int(lab[2] or 0) < int(lab[1]) / 20, "only the few that need root are skipped"
    assert "Setting up ibresolved" in output
    assert "The SA agrees" in output.rpartition("Setting up ibresolved")[2]
