# SPDX-License-Identifier: MIT
source_dir_flag = '-DSOURCE_DIR="@0@"'.format(meson.project_source_root())

test(
  'proto',
  executable(
    'proto-test',
    'codecs_test.cpp',
    'round_trip_test.cpp',
    'values_test.cpp',
    cpp_args: source_dir_flag,
    dependencies: [catch, proto],
    kwargs: test_program,
  ),
  suite: 'unit',
)

test(
  'config',
  executable(
    'config-test',
    'config_data_test.cpp',
    'config_ibacm_test.cpp',
    'config_load_test.cpp',
    'config_yaml_test.cpp',
    cpp_args: source_dir_flag,
    dependencies: [catch, config],
    kwargs: test_program,
  ),
  suite: 'unit',
  timeout: 120,
)

test(
  'map',
  executable(
    'map-test',
    'map_formats_test.cpp',
    'map_publish_test.cpp',
    'map_survey_test.cpp',
    'map_view_test.cpp',
    'opensm_texts_test.cpp',
    'opensm_watch_test.cpp',
    cpp_args: source_dir_flag,
    dependencies: [catch, publish],
    kwargs: test_program,
  ),
  suite: 'unit',
  timeout: 120,
)

test(
  'cli',
  executable(
    'cli-test',
    'cli_control_test.cpp',
    'cli_test.cpp',
    dependencies: [catch, cli_text, control],
    kwargs: test_program,
  ),
  suite: 'unit',
)
