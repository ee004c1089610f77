# SPDX-License-Identifier: MIT
control = declare_dependency(
  link_with: static_library(
    'control',
    'connection.cpp',
    'describe.cpp',
    'explain.cpp',
    'flush.cpp',
    'handlers.cpp',
    'health.cpp',
    'librdmacm_verdict.cpp',
    'listing.cpp',
    'map_status.cpp',
    'metrics.cpp',
    'monitor.cpp',
    'output.cpp',
    'server.cpp',
    'status.cpp',
    'verify.cpp',
    dependencies: [control_protocol, serve],
  ),
  include_directories: '.',
  dependencies: [control_protocol, serve],
)
