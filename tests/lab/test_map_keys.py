# SPDX-License-Identifier: MIT
"""The private key and the SA's key, and ibresolved-map's answers to bad input."""

import stat

import pytest
import zstandard

from lab.map_support import exact, published, using_the_map
from lab.rig import Attribute, MapSite

SA_KEY = 0x5EC2E7C0FFEE1234


def tool(lab, *words, status=0):
    done = lab.node(1).run(["ibresolved-map", *words], check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def test_a_wrong_command_is_named(shared_lab):
    assert "bogus" in tool(shared_lab, "bogus", status=2).stderr
    assert "give a command" in tool(shared_lab, status=2).stderr


def test_keygen_keeps_a_key_that_exists(shared_lab, tmp_path):
    key = tmp_path / "new/map.key"
    public = tool(shared_lab, "keygen", "--key", key).stdout
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert tool(shared_lab, "keygen", "--key", key).stdout == public
    assert tool(shared_lab, "keygen", "--key", tmp_path / "other").stdout != public


@pytest.mark.parametrize(
    "text, mode, message",
    [
        (None, 0, "No such file"),
        ("ibresolved-private-key-1 " + "5ec2e7" * 10, 0o600, "64 hexadecimal digits"),
        ("ibresolved-private-key-1 " + "5ec2e7c0" * 8, 0o644, "run chmod 600"),
    ],
)
def test_a_bad_key_file_stops_the_publisher(shared_lab, tmp_path, text, mode, message):
    key = tmp_path / "map.key"
    if text:
        key.write_text(text)
        key.chmod(mode)
    folders = "--folder", tmp_path / "published", "--runtime-folder", tmp_path / "run"
    said = tool(shared_lab, "publish", "--key", key, *folders, status=2).stderr
    assert f"{key}" in said and message in said
    assert "5ec2e7" not in said


def test_no_key_reaches_a_log_or_a_published_file(new_lab):
    lab = new_lab(opensm_options={"sa_key": f"{SA_KEY:#x}"})
    site = published(lab)
    fetcher = site.fetchers[using_the_map(site)]
    exact(site, sources=lab.nodes[1:2])
    with lab.opensm.config_file.open("a") as options:
        options.write(f"sa_key{SA_KEY:#x}\n")
    site.publisher.next_lease(lambda lease: "not understood" in lease.withheld)
    site.publisher.wait_for_log("not understood")
    site.publisher.kill()

    files = [*site.publisher.log_file.parent.rglob("*"), *fetcher.log_file.parent.glob("*.log")]
    contents = [file.read_bytes() for file in files if file.is_file()]
    maps = [data[12:] for data in contents if data.startswith(b"IBRESMAP")]
    assert len(maps) == 2
    contents += [zstandard.ZstdDecompressor().decompressobj().decompress(data) for data in maps]
    everything = b"".join(contents)
    for secret in bytes.fromhex(site.key_file.read_text().split()[-1]), SA_KEY.to_bytes(8, "big"):
        assert secret not in everything and secret[::-1] not in everything
        assert secret.hex().encode() not in everything.lower()
    assert str(SA_KEY).encode() not in everything


@pytest.mark.slow
def test_a_wrong_sa_key_is_tried_only_once(lab, tmp_path):
    wrong = tmp_path / "sa.key"
    wrong.touch(0o600)
    wrong.write_text("0x2\n")
    site = MapSite(lab, ["--sa-key-file", wrong])
    assert "the SA does not accept our key" in site.publisher.next_lease().withheld
    errors = lab.opensm.log.count(" ERR ")
    lab.unlink(5)
    assert site.publisher.next_lease().changed_ports
    assert lab.opensm.log.count(" ERR ") == errors <= 2


def test_a_busy_sa_is_not_taken_to_refuse_the_key(lab):
    with lab.sa.busy(node=1, attribute=Attribute.PKEY_TABLE_RECORD, limit=1) as busy:
        assert not MapSite(lab).publisher.next_lease().withheld
        assert busy.hits == 1


def test_show_checks_the_signature(lab, tmp_path):
    site = published(lab)
    folder = site.publisher.folder
    shown = tool(lab, "show", folder, "--public-key", site.public_key, "--ports").stdout
    assert "signature     good" in shown
    assert f"{lab.node(5).guid:#018x}  {lab.node(5).lid:5}" in shown

    other = tool(lab, "keygen", "--key", tmp_path / "other").stdout.strip()
    assert "signature is wrong" in tool(lab, "show", folder, "--public-key", other, status=1).stderr
    assert "there is no lease in" in tool(lab, "show", tmp_path, status=1).stderr


def test_a_second_publisher_does_not_start(lab):
    publisher = published(lab).publisher
    said = tool(lab, *publisher.argv[1:], status=1).stderr
    assert f"already running: process {publisher.pid}" in said
