# SPDX-License-Identifier: MIT

# acm_wire.hpp and table_layout.hpp need no C++ runtime, so the client library can use them.
proto_headers = declare_dependency(include_directories: '.', dependencies: rdma_headers)

proto = declare_dependency(
  link_with: static_library(
    'proto',
    'acm_codec.cpp',
    'address.cpp',
    'device_codec.cpp',
    'fabric/lease.cpp',
    'fabric/map.cpp',
    'identifiers.cpp',
    'kernel_codec.cpp',
    'metrics_page.cpp',
    'path.cpp',
    'peer_codec.cpp',
    'port_gid.cpp',
    'port_info.cpp',
    'route_codec.cpp',
    'sa_codec.cpp',
    'snapshot.cpp',
    'text.cpp',
    dependencies: [fmt, rdma_headers],
  ),
  dependencies: [proto_headers, fmt],
)

# What the daemon and resolve-cli say to each other.
control_protocol = declare_dependency(
  link_with: static_library(
    'control-protocol',
    'control/fields.cpp',
    'control/json.cpp',
    'control/request.cpp',
    dependencies: [json, proto],
  ),
  dependencies: proto,
)
