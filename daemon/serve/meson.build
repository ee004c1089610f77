# SPDX-License-Identifier: MIT
serve = declare_dependency(
  link_with: static_library(
    'serve',
    'acm_clients.cpp',
    'acm_connection.cpp',
    'acm_listeners.cpp',
    'acm_service.cpp',
    'client_store.cpp',
    'kernel_service.cpp',
    'librdmacm_listeners.cpp',
    'refused_clients.cpp',
    'request_dispatcher.cpp',
    'shared_answers.cpp',
    'shared_table.cpp',
    dependencies: [config, core, node, sys],
  ),
  include_directories: '.',
  dependencies: [config, core, sys],
)
