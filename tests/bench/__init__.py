# SPDX-License-Identifier: MIT
"""The benchmark. docs/performance.md has its method and its results."""
