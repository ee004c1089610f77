# SPDX-License-Identifier: MIT

# What the unit tests and the fuzzer link too.
cli_text = declare_dependency(
  link_with: static_library(
    'cli-text',
    'fold.cpp',
    'host_file.cpp',
    'host_pattern.cpp',
    'hostlist.cpp',
    'terminal.cpp',
    dependencies: config,
  ),
  include_directories: '.',
  dependencies: config,
)

resolve_cli = executable(
  'resolve-cli',
  'addrinfo.cpp',
  'cache_commands.cpp',
  'control_client.cpp',
  'control_commands.cpp',
  'destinations.cpp',
  'doctor/doctor.cpp',
  'doctor/fabric_checks.cpp',
  'doctor/map_checks.cpp',
  'doctor/node_checks.cpp',
  'doctor/node_report.cpp',
  'doctor/path_checks.cpp',
  'endpoints.cpp',
  'env.cpp',
  'explain.cpp',
  'files.cpp',
  'formatting.cpp',
  'library.cpp',
  'local_ports.cpp',
  'main.cpp',
  'migrate.cpp',
  'monitor.cpp',
  'name_lookup.cpp',
  'query.cpp',
  'query_result.cpp',
  'selection.cpp',
  'status.cpp',
  'warm.cpp',
  dependencies: [cli_text, cli11, control_protocol, dl, ibresolve, node, rdmacm, threads],
  install: true,
)
