# SPDX-License-Identifier: MIT
client_include = include_directories('include')

# This code loads into other people's programs, so it does without the C++ runtime. Linking as C
# turns any use of libstdc++ into a build error.
no_runtime = {
  'cpp_args': ['-fno-exceptions', '-fno-rtti', '-U_GLIBCXX_ASSERTIONS'],
  'gnu_symbol_visibility': 'inlineshidden',
}

rdmacm_headers = rdmacm.partial_dependency(compile_args: true, includes: true)
dl = meson.get_compiler('c').find_library('dl')

client_core = declare_dependency(
  link_with: static_library(
    'client-core',
    'lib/addrinfo.cpp',
    'lib/batch.cpp',
    'lib/client.cpp',
    'lib/connection.cpp',
    'lib/daemon_address.cpp',
    'lib/entries.cpp',
    'lib/host_lookup.cpp',
    'lib/messages.cpp',
    'lib/table_reader.cpp',
    'lib/transport.cpp',
    include_directories: client_include,
    dependencies: [proto_headers, rdmacm_headers],
    pic: true,
    kwargs: no_runtime,
  ),
  include_directories: [client_include, 'lib'],
  dependencies: [proto_headers, rdmacm_headers, threads],
)

libibresolve = shared_library(
  'ibresolve',
  'lib/api.cpp',
  'lib/attributes.cpp',
  'lib/libacm.cpp',
  'lib/queue.cpp',
  dependencies: [client_core, ibverbs, rdmacm],
  link_language: 'c',
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'libibresolve.map',
  link_depends: 'libibresolve.map',
  version: '1.1.0',
  install: true,
  kwargs: no_runtime,
)

# The shim must need libc alone. It is never unloaded (nodelete), because its connections and its
# mapping of the shared table last as long as the process.
shim = shared_library(
  'ibresolve-preload',
  'shim/loader.cpp',
  'shim/self_binding.cpp',
  'shim/shim.cpp',
  dependencies: [client_core, dl],
  link_language: 'c',
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'shim/shim.map', '-Wl,-z,nodelete'],
  link_depends: 'shim/shim.map',
  install: true,
  kwargs: no_runtime,
)

ibresolve = declare_dependency(
  link_with: libibresolve,
  include_directories: client_include,
  dependencies: rdma_headers,
)

install_headers('include/ibresolve.h')
install_headers('include/ibresolve/libacm.h', subdir: 'ibresolve')
import('pkgconfig').generate(
  name: 'ibresolve',
  description: 'InfiniBand path records from ibresolved or ibacm',
  libraries: ['-L${libdir}', '-libresolve'],
  requires: ['libibverbs', 'librdmacm'],
)

subdir('cli')
subdir('examples')
