# SPDX-License-Identifier: MIT

# The scenarios link this too.
shared_answers = declare_dependency(
  link_with: static_library('shared-answers', 'shared_answers.cpp', dependencies: core),
  include_directories: '.',
  dependencies: core,
)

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
    'shared_table.cpp',
    dependencies: [config, node, shared_answers, sys],
  ),
  include_directories: '.',
  dependencies: [config, shared_answers, sys],
)
