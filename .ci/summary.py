# SPDX-License-Identifier: MIT
"""summary.py REPORT_FOLDER [FAILED_STEP]...: adds up JUnit reports. A skip counts as a failure."""

import sys
from pathlib import Path
from xml.etree import ElementTree


def main(folder: str, *failed_steps: str) -> int:
    passed = 0
    failures = []
    for report in sorted(Path(folder).glob("*.xml")):
        for case in ElementTree.parse(report).iter("testcase"):
            faults = [child.tag for child in case if child.tag in ("failure", "error", "skipped")]
            if faults:
                failures.append(f"{report.stem}: {case.get('name')} ({faults[0]})")
            else:
                passed += 1
    for failure in [*failures, *failed_steps]:
        print("FAILED", failure)
    # A step can fail with no test to blame, as a build or a linter does.
    failed = max(len(failures), len(failed_steps))
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
