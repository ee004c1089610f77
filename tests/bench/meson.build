# SPDX-License-Identifier: MIT
alias_target(
  'bench',
  executable('bench-load', 'load.cpp', dependencies: [ibresolve, ibumad, proto, rdmacm, threads]),
  executable('bench-echo', 'echo.c'),
  executable('bench-fill-snapshot', 'fill_snapshot.cpp', dependencies: proto),
  executable('bench-bulk-turns', 'bulk_turns.cpp', dependencies: world),
  ibresolved,
  ibresolved_map,
  shim,
  launch_estimate,
  lab_relay,
  lab_standin,
)
