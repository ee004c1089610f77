# SPDX-License-Identifier: MIT
"""The units against systemd's manual, which says in which version each setting was added."""

import gzip
import re

from lab.rig.paths import REPOSITORY

PAGES = ("exec", "resource-control", "service", "socket", "timer", "unit")


def versions_of_settings(root):
    versions = {}
    for page in PAGES:
        path = root.folder / f"usr/share/man/man5/systemd.{page}.5.gz"
        text = gzip.decompress(path.read_bytes()).decode()
        for terms, body in re.findall(
            r"^(\\fI\w+=.*)\n\.RS 4\n((?s:.*?))^\.RE\n(?=\.PP|\.SH|\.SS)", text, re.M
        ):
            added = re.search(r"Added in version (\d+)\\&\.\n\Z", body)
            for name in re.findall(r"\\fI(\w+)=", terms):
                versions.setdefault(name, int(added[1]) if added else 0)
    return versions


def test_systemd_249_has_every_setting_and_the_manual_names_those_that_239_ignores(new_root):
    versions = versions_of_settings(new_root(13, "systemd"))
    units = "".join(path.read_text() for path in REPOSITORY.glob("systemd/ibresolved*"))
    used = {name: versions[name] for name in re.findall(r"^(\w+)=", units, re.M)}
    assert max(used.values()) <= 249

    manual = (REPOSITORY / "docs/install.md").read_text()
    section = manual.partition("## Older versions of systemd")[2].partition("\n## ")[0]
    assert set(re.findall(r"`(\w+)=`", section)) == {name for name in used if used[name] > 239}
