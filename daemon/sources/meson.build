# SPDX-License-Identifier: MIT
sources = declare_dependency(
  link_with: static_library(
    'sources',
    'adapter.cpp',
    'adapters.cpp',
    'ip_monitor.cpp',
    'kernel_routes.cpp',
    'map_folder.cpp',
    'map_reading.cpp',
    'neighbours.cpp',
    'network_state.cpp',
    'peer_channel.cpp',
    'peer_queue_pair.cpp',
    'route_file.cpp',
    'sa_channel.cpp',
    'snapshot_file.cpp',
    'system_resolver.cpp',
    'verbs_device.cpp',
    dependencies: [config, core, map_formats, node, sys],
  ),
  include_directories: '.',
  dependencies: [config, core, node, sys],
)
