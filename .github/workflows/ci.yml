# SPDX-License-Identifier: MIT
# .ci/run installs what it needs and decides what is checked. This file only gives it a machine.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    container:
      image: debian:12
      # The lab makes user, mount and network namespaces, and one test opens 14,000 files.
      options: --privileged --init --ulimit nofile=65536
    steps:
      - name: Install what the checkout needs
        run: apt-get update && apt-get install --yes --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the tests build the released library from its commit
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: Run every check
        run: |
          git config --system --add safe.directory '*'
          .ci/run
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: test-reports
          path: build/reports
