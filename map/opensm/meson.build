# SPDX-License-Identifier: MIT
opensm_settings = declare_dependency(
  link_with: static_library(
    'opensm-settings',
    'choose_process.cpp',
    'command_line.cpp',
    'file_reader.cpp',
    'loaded_files.cpp',
    'options_file.cpp',
    'processes.cpp',
    'qos_policy.cpp',
    'settings_watch.cpp',
    'state_file.cpp',
    'verdict.cpp',
    'words.cpp',
    dependencies: [map_formats, sys],
  ),
  include_directories: '.',
  dependencies: proto,
)
