# SPDX-License-Identifier: MIT
project(
  'ibresolved', 'cpp', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['cpp_std=c++20', 'c_std=gnu11', 'warning_level=3', 'buildtype=debugoptimized'],
)

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DIBRESOLVED_VERSION="@0@"'.format(meson.project_version()),
  # Designated initialisers that leave the rest to its defaults are the house style.
  '-Wno-missing-field-initializers',
  language: ['cpp', 'c'],
)

if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'cpp')
endif

cli11 = dependency('CLI11', include_type: 'system')
fmt = dependency('fmt')
threads = dependency('threads')
ibverbs = dependency('libibverbs')
ibumad = dependency('libibumad')
json = dependency('nlohmann_json', include_type: 'system')
rdmacm = dependency('librdmacm')
# rdma-core's headers give the wire layouts; this links nothing.
rdma_headers = ibverbs.partial_dependency(compile_args: true, includes: true)

# Each folder exports its own headers alone, so an include against the order below fails to build.
subdir('proto')
subdir('config')
subdir('node')
subdir('client')

subdir('map/formats')
subdir('daemon')
subdir('map')
subdir('systemd')
subdir('man')

install_data(
  'config/ibresolved.yaml',
  'contrib/grafana-dashboard.json',
  'contrib/nginx-map.conf',
  'contrib/prometheus-alerts.yaml',
  'contrib/slurm-prolog',
  install_dir: get_option('datadir') / 'doc/ibresolved/examples',
)
install_data(
  'completion/ibresolved-map',
  'completion/resolve-cli',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)

if get_option('tests')
  subdir('tests')
endif
