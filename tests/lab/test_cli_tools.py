# SPDX-License-Identifier: MIT
"""resolve-cli and the files that go with it, against the programs that read them."""

import os
import random
import re
import subprocess

import pytest

from lab.rig.cli import ask, cli
from lab.rig.paths import REPOSITORY

ALERTS = REPOSITORY / "contrib/prometheus-alerts.yaml"


@pytest.fixture
def daemon(shared_lab):
    with shared_lab.daemon(2) as daemon:
        yield daemon


@pytest.mark.slow
def test_promtool_accepts_the_metrics_and_the_alerts(daemon):
    cli(daemon, "warm", "node[1-9]")
    page = cli(daemon, "metrics").stdout
    subprocess.run(["promtool", "check", "metrics"], input=page, text=True, check=True)
    subprocess.run(["promtool", "check", "rules", ALERTS], check=True)


@pytest.mark.slow
def test_host_lists_expand_as_in_clustershell(shared_lab):
    chance = random.Random(1)

    def brackets():
        width = chance.choice([1, 3])
        starts = chance.sample([0, 7, 50, 97], chance.randint(1, 3))
        ranges = (f"{n:0{width}}-{n + chance.randint(1, 4):0{width}}" for n in starts)
        return f"[{','.join([*ranges, f'{200:0{width}}'])}]"

    lists = ["a,b,a", "n[08-11],n[8-11]", "10.0.[0-1].[1-3]", "r[1-2]n[001-003]-ib0.example"]
    for index in range(18):
        groups = (chance.choice(["n", "-c", ".x"]) + brackets() for _ in range(index % 3 + 1))
        lists.append(f"h{''.join(groups)}{chance.choice(['', '-ib'])},login")
    for hosts in lists:
        expected = subprocess.check_output(["nodeset", "-e", hosts], text=True).split()
        assert sorted(ask(shared_lab.node(2), "warm", "-n", hosts)["hosts"]) == sorted(expected)


def complete(place, *words):
    script = 'source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _resolve_cli; '
    script += 'echo "${COMPREPLY[@]}"'
    file = REPOSITORY / "completion/resolve-cli"
    return set(place.run(["bash", "-c", script, "-", file, "resolve-cli", *words]).stdout.split())


def test_completion_and_the_man_page_know_every_command_and_option(daemon):
    man_page = (REPOSITORY / "man/resolve-cli.1.scd").read_text()

    def options(*words):
        text = cli(daemon, *words, "--help").stdout
        return set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", text, re.MULTILINE))

    commands = re.findall(r"^  ([a-z][a-z-]+)  ", cli(daemon, "--help").stdout, re.MULTILINE)
    assert complete(daemon, "--timeout", "5", "") == set(commands)
    for command in commands:
        offered = options(command) | options()
        assert complete(daemon, command, "--") == offered
        assert [word for word in (command, *offered) if f"*{word}*" not in man_page] == []
    assert complete(daemon, "st") == {"stats", "status"}
    assert complete(daemon, "cache", "--p") == {"--paths", "--pkey", "--port"}
    assert complete(daemon, "log-level", "d") == {"debug"}
    assert complete(daemon, "flush", "--port", "") == {"ibsim0:1"}


def test_the_slurm_prolog_warms_the_job_and_never_fails_it(daemon):
    prolog = REPOSITORY / "contrib/slurm-prolog"
    daemon.run([prolog], env={"SLURM_JOB_NODELIST": "node[3-6]"})
    assert ask(daemon, "status")["cache"]["paths"] == 4
    daemon.stop()
    assert "cannot ask" in daemon.run([prolog], env={"SLURM_JOB_NODELIST": "node[3-9]"}).stderr


def test_the_metrics_unit_writes_the_file(daemon, tmp_path):
    unit = (REPOSITORY / "systemd/ibresolved-metrics.service").read_text()
    (command,) = re.findall(r"^ExecStart=(.*)", unit, re.MULTILINE)
    daemon.run(["sh", "-c", command], env={"TEXTFILE_DIR": str(tmp_path)})
    assert os.listdir(tmp_path) == ["ibresolved.prom"]
