# SPDX-License-Identifier: MIT
survey = declare_dependency(
  link_with: static_library(
    'survey',
    'comparison.cpp',
    'difference.cpp',
    'forwarding_reader.cpp',
    'inventory.cpp',
    'layout.cpp',
    'route_tracer.cpp',
    'sa_reader.cpp',
    'sa_records.cpp',
    'survey.cpp',
    'witnesses.cpp',
    dependencies: [map_formats, node],
  ),
  include_directories: '.',
  dependencies: [map_formats, node],
)
