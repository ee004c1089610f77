# SPDX-License-Identifier: MIT
yaml_cpp = dependency('yaml-cpp')

config = declare_dependency(
  link_with: static_library(
    'config',
    'config.cpp',
    'endpoints.cpp',
    'hosts.cpp',
    'ibacm_options.cpp',
    'input_file.cpp',
    'lines.cpp',
    'report.cpp',
    'routes.cpp',
    'settings.cpp',
    'yaml.cpp',
    'yaml_document.cpp',
    dependencies: [proto, yaml_cpp],
  ),
  include_directories: '.',
  dependencies: proto,
)
