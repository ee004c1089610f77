# SPDX-License-Identifier: MIT
node = declare_dependency(
  link_with: static_library(
    'node',
    'devices.cpp',
    'interfaces.cpp',
    'kernel_listeners.cpp',
    'name_addresses.cpp',
    'netlink_dump.cpp',
    'ports.cpp',
    'sa_port.cpp',
    'sa_probe.cpp',
    dependencies: [proto, ibumad, ibverbs],
  ),
  include_directories: '.',
  dependencies: [proto, ibumad, ibverbs],
)
