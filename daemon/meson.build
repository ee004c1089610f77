# SPDX-License-Identifier: MIT
subdir('core')
subdir('sys')
subdir('sources')
subdir('serve')
subdir('control')

ibresolved = executable(
  'ibresolved',
  'command_line.cpp',
  'daemon.cpp',
  'main.cpp',
  'reloader.cpp',
  'settings.cpp',
  dependencies: [control, serve, sources],
  install: true,
  install_dir: get_option('sbindir'),
)
