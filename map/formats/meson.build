# SPDX-License-Identifier: MIT
sodium = dependency('libsodium')
zstd = dependency('libzstd')

map_formats = declare_dependency(
  link_with: static_library(
    'map-formats',
    'compression.cpp',
    'lease_file.cpp',
    'map_file.cpp',
    'signing.cpp',
    dependencies: [proto, sodium, zstd],
  ),
  include_directories: '.',
  dependencies: proto,
)
