# SPDX-License-Identifier: MIT
catch2 = dependency('catch2', include_type: 'system')
# Optimising test cases would double their build time and gain nothing.
test_program = {'override_options': ['optimization=0']}
catch = declare_dependency(
  link_with: static_library('catch', 'unit/catch_main.cpp', dependencies: catch2, kwargs: test_program),
  include_directories: 'unit',
  dependencies: catch2,
)

subdir('unit')
subdir('scenario')
subdir('lab')
subdir('client')
subdir('guest')
subdir('fuzz')
subdir('bench')
subdir('install')

# Debian's own Python is the one that has its pytest.
test(
  'lab',
  find_program('/usr/bin/python3', 'python3'),
  args: ['-B', '-m', 'pytest', '-q', '-m', 'not slow', 'tests/lab'],
  depends: [client_probes, ibresolved, ibresolved_map, lab_probe, lab_relay, lab_standin, resolve_cli, shim],
  env: {'IBRESOLVED_BUILD': meson.project_build_root()},
  workdir: meson.project_source_root(),
  suite: 'lab',
  timeout: 1200,
)

add_test_setup('default', exclude_suites: ['fuzz', 'slow'], is_default: true)
