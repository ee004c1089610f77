# SPDX-License-Identifier: MIT
"""One OpenSM process."""

import signal
import time
from typing import Callable, Container, Mapping, Optional, Sequence

from .node import Node
from .processes import Service
from .waiting import PATIENCE

SWEEP_STARTS = "INITIATING HEAVY SWEEP"
SWEEP_ENDS = "SUBNET UP"

TIMEOUTS: dict[str, object] = {
    "transaction_timeout": 2000,  # on a loaded machine, a late SMP is not a lost one
    "long_transaction_timeout": 2000,
    "sminfo_polling_timeout": 300,
    "polling_retry_number": 3,
}
OWN_TIMEOUTS: dict[str, object] = dict.fromkeys(TIMEOUTS)  # as options: OpenSM's defaults
# As options: a lost SMP is repeated for longer than a test waits, and holds up no other.
PATIENT_DISCOVERY = {"transaction_retries": 100, "max_wire_smps": 1000, "max_wire_smps2": 1000}

# By those defaults a standby polls every 10 s, and gives up 10 s after the fifth poll that fails.
LONGEST_TAKEOVER = 60.0

OPTIONS: dict[str, object] = {
    "sweep_interval": 0,  # an idle lab is idle; changes ask for their own sweeps
    "force_log_flush": "TRUE",
    "fsync_high_avail_files": "FALSE",
    **TIMEOUTS,
}


class OpenSm(Service):
    def __init__(
        self, node: Node, options: Mapping[str, object], arguments: Sequence[str] = ()
    ) -> None:
        self.node = node
        self.folder = node.workspace.new_folder(f"opensm-{node.name}")
        verbose_modules = self.folder / "modules.conf"
        verbose_modules.write_text("osm_state_mgr.c 0x04\n")  # to see sweeps start
        own = {"dump_files_dir": self.folder, "per_module_logging_file": verbose_modules}
        self.config_file = self.folder / "opensm.conf"
        settings = {**OPTIONS, **own, **options}
        lines = (f"{key} {value}\n" for key, value in settings.items() if value is not None)
        self.config_file.write_text("".join(lines))
        super().__init__(
            node.workspace,
            self.folder / "opensm.log",
            ["opensm", "-F", self.config_file, "-f", "stdout", *arguments],
            node.env | {"OSM_CACHE_DIR": str(self.folder), "OSM_TMP_DIR": str(self.folder)},
        )

    def wait_for_sweep(self, since: int = 0, prod: Optional[Callable[[], object]] = None) -> None:
        """Wait for the end of a sweep that starts after this offset in the log.

        `prod` asks for one, and is repeated until one starts: OpenSM can sleep through a signal.
        """
        next_prod = time.monotonic()

        def swept() -> bool:
            nonlocal next_prod
            _, started, since_start = self.log[since:].rpartition(SWEEP_STARTS)
            if prod and not started and time.monotonic() >= next_prod:
                prod()
                next_prod = time.monotonic() + 2
            return bool(started) and SWEEP_ENDS in since_start

        self.wait_until(swept, f"OpenSM on {self.node} to finish a sweep")

    def wait_for_takeover(self) -> None:
        """Wait until this standby has become the master, and has swept the fabric."""
        self.wait_for_log("Entering MASTER state", LONGEST_TAKEOVER + PATIENCE)
        self.wait_for_sweep()

    def sweep(self) -> None:
        """Have it reread its files and sweep the fabric, and wait until it has."""
        self.wait_for_sweep(len(self.log), lambda: self.signal(signal.SIGHUP))

    def rotate_lids(self, adapter_guids: Container[int]) -> None:
        """While it is stopped, give each adapter the LID of the next one for the next start."""
        cache = self.folder / "guid2lid"
        rows = [line.split(maxsplit=1) for line in cache.read_text().splitlines() if line.strip()]
        adapters = sorted(row for row in rows if int(row[0], 16) in adapter_guids)
        lids = [lid for _, lid in adapters]
        for row, lid in zip(adapters, lids[1:] + lids[:1]):
            row[1] = lid
        cache.write_text("".join(f"{guid} {lid}\n\n" for guid, lid in rows))
