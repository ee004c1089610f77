# SPDX-License-Identifier: MIT
control = declare_dependency(
  link_with: static_library(
    'control',
    'command.cpp',
    'connection.cpp',
    'explain.cpp',
    'health.cpp',
    'librdmacm_verdict.cpp',
    'listing.cpp',
    'metrics.cpp',
    'monitor.cpp',
    'replies.cpp',
    'server.cpp',
    'verify.cpp',
    dependencies: [json, serve],
  ),
  include_directories: '.',
  dependencies: serve,
)
