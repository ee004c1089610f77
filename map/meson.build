# SPDX-License-Identifier: MIT
subdir('opensm')
subdir('survey')
subdir('publish')
subdir('fetch')

ibresolved_map = executable(
  'ibresolved-map',
  'keygen.cpp',
  'main.cpp',
  'show.cpp',
  'stored_files.cpp',
  'verify.cpp',
  dependencies: [cli11, fetch, publish],
  install: true,
  install_dir: get_option('sbindir'),
)
