# SPDX-License-Identifier: MIT
publish = declare_dependency(
  link_with: static_library(
    'publish',
    'lease_draft.cpp',
    'local_port.cpp',
    'metrics.cpp',
    'publication.cpp',
    'published_folder.cpp',
    'publisher.cpp',
    'sa_key.cpp',
    'secret_file.cpp',
    'sweep_detector.cpp',
    dependencies: [config, opensm_settings, survey, sys],
  ),
  include_directories: '.',
  dependencies: [config, opensm_settings, survey, sys],
)
