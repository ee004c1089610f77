# SPDX-License-Identifier: MIT
unit_dir = get_option('systemd_unit_dir')

configure_file(
  input: 'ibresolved.service.in',
  output: 'ibresolved.service',
  configuration: {'sbindir': get_option('prefix') / get_option('sbindir')},
  install_dir: unit_dir,
)
install_data(
  'ibresolved.socket',
  'ibresolved-metrics.service',
  'ibresolved-metrics.timer',
  install_dir: unit_dir,
)
