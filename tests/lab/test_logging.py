# SPDX-License-Identifier: MIT
"""The log: a file that hangs or fails must not stop the daemon, and a sound one loses nothing."""

import fcntl
import os
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import pytest

from lab.rig import wait_until
from lab.rig.cli import cli


@pytest.fixture
def fifo(lab):
    """Opening it to write hangs until somebody reads it."""
    os.mkfifo(lab.folder / "fifo")
    return lab.folder / "fifo"


def logging_to(lab, file, **options):
    """A daemon that logs each lookup, and refuses an unknown name at once."""
    config = {
        "log": {"file": str(file), "level": "debug"},
        "addresses": {"system_resolver": False},
        "multicast": {"enabled": False},
    }
    return lab.daemon(config=config, **options)


def reload_with(daemon, file):
    daemon.configure({"log": {"file": str(file)}})
    cli(daemon, "reload")


def look_up(daemon, count, padding=""):
    """Logs "probe-0", "probe-1" and so on."""
    with daemon.connect() as client:
        for number in range(count):
            client.resolve(f"probe-{number}{padding}")


def probes(text):
    return [int(number) for number in re.findall(r"debug: probe-(\d+)", text)]


def wait_for_text(daemon, file, text):
    daemon.wait_until(lambda: file.exists() and text in file.read_text(), f"{text!r} in {file}")


def log_threads(daemon):
    count = 0
    for name in Path(f"/proc/{daemon.pid}/task").glob("*/comm"):
        with suppress(OSError):  # the thread has just ended
            count += name.read_text() == "log\n"
    return count


def test_it_answers_reloads_and_exits_while_its_log_does_not_open(lab, fifo):
    daemon = logging_to(lab, fifo)
    assert daemon.connect().path("node5") == lab.path(2, 5)
    cli(daemon, "reload")
    assert daemon.connect().path("node6") == lab.path(2, 6)
    assert daemon.stop() == 0


@pytest.mark.parametrize("as_stderr", [False, True], ids=["file", "stderr"])
def test_it_answers_reloads_and_exits_while_nobody_reads_its_log(lab, fifo, as_stderr):
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 4096)
        if as_stderr:
            daemon = logging_to(lab, "", wrapper=["sh", "-c", 'exec "$@" 2>"$0"', fifo])
        else:
            daemon = logging_to(lab, fifo)
        look_up(daemon, 3000)
        cli(daemon, "reload")
        assert daemon.connect().path("node5") == lab.path(2, 5)
        assert daemon.stop() == 0
        assert b"stopping" not in reader.read()


def test_another_file_gets_the_messages_that_waited_with_their_own_times(lab, fifo):
    daemon = logging_to(lab, fifo)
    look_up(daemon, 100)
    before_reload = datetime.now()
    file = lab.folder / "new/folder/log"
    reload_with(daemon, file)
    wait_for_text(daemon, file, "the previous log hangs")
    wait_for_text(daemon, file, "reloaded")
    text = file.read_text()
    assert "is listening" in text
    assert probes(text) == list(range(100))
    times = {line: datetime.fromisoformat(line[:23]) for line in text.splitlines()}
    assert all(time <= before_reload for line, time in times.items() if "probe-" in line)


def test_a_reload_opens_a_file_that_replaced_the_hung_one(lab, fifo):
    daemon = logging_to(lab, fifo)
    fifo.unlink()
    cli(daemon, "reload")
    wait_for_text(daemon, fifo, "reloaded")


def test_reloads_do_not_pile_up_threads_on_a_hung_file(lab, fifo):
    daemon = logging_to(lab, fifo)

    def reload_and_count():
        cli(daemon, "reload")
        return log_threads(daemon)

    # Four threads hang on the file. The fifth stands by, finds that, and ends.
    for _ in range(3):
        daemon.wait_until(lambda: reload_and_count() >= 5, "a fifth log thread")
        daemon.wait_until(lambda: log_threads(daemon) == 4, "the fifth log thread to end")

    reload_with(daemon, lab.folder / "log")
    wait_for_text(daemon, lab.folder / "log", "reloaded")
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb"):
        wait_until(lambda: log_threads(daemon) == 1, "the threads that hung to end")


def test_a_full_queue_drops_the_oldest_messages_and_counts_them(lab, fifo):
    daemon = logging_to(lab, fifo)
    look_up(daemon, 9000, padding="\u00e9" * 25)  # escaped, each letter takes eight bytes
    with fifo.open() as reader:
        report = re.search(r"warning: dropped (\d+) message", reader.readline())
        daemon.process.terminate()
        kept = probes(reader.read())
    assert report
    assert kept == list(range(kept[0], 9000))
    assert 0 < kept[0] < int(report[1]) < kept[0] + 100  # the lines of its start went too


def test_reloads_and_a_normal_exit_lose_no_line(lab):
    file = lab.folder / "log"
    daemon = logging_to(lab, file)
    for _ in range(3):
        look_up(daemon, 2000)
        cli(daemon, "reload")
    assert daemon.stop() == 0
    text = file.read_text()
    assert probes(text) == 3 * list(range(2000))
    assert "stopping" in text and "dropped" not in text


def test_a_reload_reopens_a_rotated_file(lab):
    file = lab.folder / "log"
    daemon = logging_to(lab, file)
    wait_for_text(daemon, file, "is listening")
    rotated = file.rename(lab.folder / "log.1")
    cli(daemon, "reload")
    wait_for_text(daemon, file, "reloaded")
    assert "reloaded" not in rotated.read_text()


def test_a_file_that_cannot_be_opened_is_named_on_stderr(lab):
    daemon = logging_to(lab, lab.folder)
    daemon.wait_for_log("is listening")
    assert f"not logging to {lab.folder}: Is a directory" in daemon.log


def test_a_full_disk_is_named_once_and_its_losses_are_counted(lab):
    daemon = logging_to(lab, "/dev/full")
    look_up(daemon, 10)
    daemon.wait_for_log("cannot write to /dev/full: No space left on device")
    reload_with(daemon, "")
    daemon.wait_for_log("reloaded")
    assert daemon.log.count("cannot write") == 1
    assert re.search(r"dropped \d+ message", daemon.log)
