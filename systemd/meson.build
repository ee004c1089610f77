# SPDX-License-Identifier: MIT
unit_dir = get_option('systemd_unit_dir')
unit_paths = {'sbindir': get_option('prefix') / get_option('sbindir')}

foreach unit : ['ibresolved.service', 'ibresolved-map-fetch.service']
  configure_file(input: unit + '.in', output: unit, configuration: unit_paths, install_dir: unit_dir)
endforeach

# The publisher's unit and its template come from one file, so that they have the same sandbox.
foreach unit, words : {
  'ibresolved-map-publish.service': {'for_port': '', 'port_option': '', 'subfolder': ''},
  'ibresolved-map-publish@.service': {
    'for_port': ' for %i',
    'port_option': ' --port %i',
    'subfolder': '/%i',
  },
}
  configure_file(
    input: 'ibresolved-map-publish.service.in',
    output: unit,
    configuration: unit_paths + words,
    install_dir: unit_dir,
  )
endforeach

install_data(
  'ibresolved.socket',
  'ibresolved-metrics.service',
  'ibresolved-metrics.timer',
  install_dir: unit_dir,
)
install_data('sysusers.conf', rename: 'ibresolved-map.conf', install_dir: 'lib/sysusers.d')
