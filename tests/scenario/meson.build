# SPDX-License-Identifier: MIT
world = declare_dependency(
  link_with: static_library('world', 'launch.cpp', 'subnet.cpp', 'world.cpp', dependencies: core),
  dependencies: core,
)

test(
  'scenarios',
  executable(
    'scenario-test',
    'addresses_test.cpp',
    'registrations_test.cpp',
    'librdmacm_test.cpp',
    'paths_test.cpp',
    'ports_test.cpp',
    'sa_test.cpp',
    'signs_test.cpp',
    'slow_sa_test.cpp',
    'bulk_test.cpp',
    dependencies: [catch, world],
    kwargs: test_program,
  ),
  suite: 'scenario',
  timeout: 300,
)

# For the benchmark.
launch_estimate = executable(
  'launch-estimate',
  'launch_estimate.cpp',
  dependencies: [cli11, world],
)

simulation = static_library('simulation', 'oracle.cpp', 'simulation.cpp', dependencies: world)
test(
  'simulation',
  executable('simulation', link_whole: simulation, dependencies: world),
  suite: 'scenario',
  timeout: 300,
)

# The copy's object comes before the core's archive, so the linker takes its functions.
without_epoch_check = find_program('without-epoch-check')
test(
  'simulation catches a removed epoch check',
  without_epoch_check,
  args: [
    'expect-failure',
    executable(
      'simulation-without-epoch-check',
      custom_target(
        input: meson.project_source_root() / 'daemon/core/paths/path_finder.cpp',
        output: 'path_finder_without_epoch_check.cpp',
        command: [without_epoch_check, 'copy', '@INPUT@', '@OUTPUT@'],
      ),
      link_whole: simulation,
      dependencies: world,
      link_args: '-Wl,--allow-multiple-definition', # a unity build has the core in one object
      build_by_default: false,
    ),
  ],
  suite: 'slow',
  timeout: 300,
)
