# SPDX-License-Identifier: MIT
"""The system's librdmacm, as if it had been linked with -Bsymbolic-functions."""

import re
import struct
import subprocess
from pathlib import Path

RELATIVE = {"X86_64": 8, "AARCH64": 1027}  # the type of relocation


def link_as_ubuntu_does(folder: Path) -> dict[str, str]:
    """Returns the variable that selects it. It lacks rsockets, whose object file is not PIC."""
    folder.mkdir()
    versions = folder / "librdmacm.map"
    versions.write_text("RDMACM_1.0 { global: rdma_*; local: *; };")
    options = f"-Wl,-Bsymbolic-functions,--version-script={versions},-u,rdma_resolve_route"
    # The second libibverbs has rdma-core's private helpers.
    libraries = ["-l:librdmacm.a", "-libverbs", "-l:libibverbs.a", "-lnl-3"]
    library = folder / "librdmacm.so.1"
    subprocess.run(["cc", "-shared", "-o", library, options, *libraries], check=True)
    return {"LD_LIBRARY_PATH": str(folder)}


def patch_to_bind_itself(folder: Path) -> dict[str, str]:
    """The same, with rsockets: a copy whose calls of its own functions name no symbol any more."""
    system = subprocess.check_output(["cc", "-print-file-name=librdmacm.so.1"], text=True).strip()
    image = Path(system).read_bytes()
    listing = subprocess.check_output(["readelf", "--wide", "--relocs", system], text=True)
    for found in re.findall(r"^(\w+) +(\w+) R_(\w+)_JUMP_SLOT +(\w+) r", listing, re.MULTILINE):
        place, info, function = (int(found[column], 16) for column in (0, 1, 3))
        if function != 0:
            relative = struct.pack("<3Q", place, RELATIVE[found[2]], function)
            image = image.replace(struct.pack("<3Q", place, info, 0), relative)
    folder.mkdir(exist_ok=True)
    (folder / "librdmacm.so.1").write_bytes(image)
    return {"LD_LIBRARY_PATH": str(folder)}
