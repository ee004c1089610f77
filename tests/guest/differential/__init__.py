# SPDX-License-Identifier: MIT
"""Runs unmodified programs with and without the daemon, and tells what they put on the wire."""
