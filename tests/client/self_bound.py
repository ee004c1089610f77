# SPDX-License-Identifier: MIT
"""The system's librdmacm, linked again with -Bsymbolic-functions."""

import subprocess
from pathlib import Path

# Enough for rping.
VERSIONS = """
RDMACM_1.0 { global: rdma_*; local: *; };
RDMACM_1.2 { global: rdma_establish; rdma_init_qp_attr; };
"""


def link_as_ubuntu_does(folder: Path) -> dict[str, str]:
    """Returns the variable that selects it. It lacks rsockets, whose object file is not PIC."""
    folder.mkdir(parents=True, exist_ok=True)
    versions = folder / "librdmacm.map"
    versions.write_text(VERSIONS)
    options = f"-Wl,-Bsymbolic-functions,--version-script={versions},-u,rdma_resolve_route"
    # The second libibverbs has rdma-core's private helpers.
    libraries = ["-l:librdmacm.a", "-libverbs", "-l:libibverbs.a", "-lnl-3"]
    library = folder / "librdmacm.so.1"
    subprocess.run(["cc", "-shared", "-o", library, options, *libraries], check=True)
    return {"LD_LIBRARY_PATH": str(folder)}
