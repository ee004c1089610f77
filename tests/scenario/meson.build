# SPDX-License-Identifier: MIT
world = declare_dependency(
  link_with: static_library(
    'world',
    'launch.cpp',
    'model_publisher.cpp',
    'subnet.cpp',
    'table_in_memory.cpp',
    'world.cpp',
    dependencies: shared_answers,
  ),
  include_directories: '.',
  dependencies: shared_answers,
)

test(
  'scenarios',
  executable(
    'scenario-test',
    'addresses_test.cpp',
    'bulk_test.cpp',
    'invalidation_test.cpp',
    'ip_monitor_test.cpp',
    'librdmacm_test.cpp',
    'map_lease_test.cpp',
    'map_test.cpp',
    'paths_test.cpp',
    'ports_test.cpp',
    'rails_test.cpp',
    'registrations_test.cpp',
    'sa_test.cpp',
    'signs_test.cpp',
    'slow_sa_test.cpp',
    dependencies: [catch, sources, world],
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

# A mutant's object comes before the archives, so the linker takes its functions.
mutant = find_program('mutant')
foreach safeguard, change : {
  'epoch-check': ['core/paths/path_finder.cpp', 's/!is_current || !is_latest/!is_latest/'],
  'lease-news': ['core/paths/path_finder.cpp', '/drop_outdated(.news)/d'],
  'port-index': ['serve/shared_answers.cpp', 's/for_each(tag_of(port)/for_each(~tag_of(port)/'],
  'address-index': ['serve/shared_answers.cpp', '/by_destination_.for_each/d'],
}
  test(
    'simulation fails without the ' + safeguard,
    mutant,
    args: [
      'expect-failure',
      executable(
        'mutant-' + safeguard,
        custom_target(
          input: meson.project_source_root() / 'daemon' / change[0],
          output: 'mutant-' + safeguard + '.cpp',
          command: [mutant, 'copy', '@INPUT@', '@OUTPUT@', change[1]],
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
endforeach
