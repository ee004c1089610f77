# SPDX-License-Identifier: MIT
sys = declare_dependency(
  link_with: static_library(
    'sys',
    'client_location.cpp',
    'client_users.cpp',
    'event_loop.cpp',
    'files.cpp',
    'listener.cpp',
    'log.cpp',
    'log_queue.cpp',
    'log_sink.cpp',
    'netlink_socket.cpp',
    'process.cpp',
    'service_manager.cpp',
    dependencies: [proto, dependency('libsystemd'), dependency('spdlog', include_type: 'system')],
  ),
  include_directories: '.',
  dependencies: [proto, threads],
)
