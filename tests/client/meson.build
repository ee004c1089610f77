# SPDX-License-Identifier: MIT
setuid_probe = executable('setuid-probe', 'setuid_probe.cpp', dependencies: client_core)

client_test = executable(
  'client-test',
  'addrinfo_test.cpp',
  'attributes_test.cpp',
  'batch_test.cpp',
  'fake_daemon.cpp',
  'fake_devices.cpp',
  'faults_test.cpp',
  'path_test.cpp',
  'process_test.cpp',
  'queue_test.cpp',
  'table_race_test.cpp',
  'table_test.cpp',
  cpp_args: [
    '-DLIBRARY_PATH="@0@"'.format(libibresolve.full_path()),
    '-DSHIM_PATH="@0@"'.format(shim.full_path()),
    '-DSETUID_PROBE_PATH="@0@"'.format(setuid_probe.full_path()),
    get_option('b_sanitize') == 'none' ? '-USANITIZED' : '-DSANITIZED',
  ],
  dependencies: [catch, ibresolve, client_core, dl, ibverbs, rdmacm],
  export_dynamic: true,
  kwargs: test_program,
)

tags = [
  'addrinfo', 'attributes', 'batch', 'faults', 'no-device', 'owner', 'path', 'process', 'queue',
  'races', 'table',
]
# qemu-user has no seccomp, and cannot exec a program for its own processor.
if not meson.is_cross_build()
  tags += ['seccomp', 'setuid']
endif
foreach tag : tags
  test(tag, client_test, args: f'[@tag@]', depends: [shim, setuid_probe], suite: 'client', timeout: 300)
endforeach

# gcov's runtime calls functions that the shipped libraries must not.
if not get_option('b_coverage')
  test('library-abi', find_program('check-abi'), args: [libibresolve, files('library.abi')], suite: 'client')
  test('shim-abi', find_program('check-abi'), args: [shim, files('shim.abi')], suite: 'client')
endif

foreach name, flag : {'headers': '-UIBRESOLVE_NO_ACM_H', 'headers-alone': '-DIBRESOLVE_NO_ACM_H'}
  program = executable(name, 'headers.c', c_args: flag, dependencies: ibresolve, override_options: 'c_std=gnu89')
  test(name, program, suite: 'client')
endforeach

# For tests/lab.
client_probes = [
  executable('addrinfo-probe', 'addrinfo_probe.c', dependencies: [ibresolve, rdmacm], export_dynamic: true),
  executable('library-probe', 'library_probe.c', dependencies: ibresolve),
]

# The same probe as a plugin, for a program that does not link librdmacm itself.
shared_module('addrinfo-plugin', 'addrinfo_probe.c', c_args: '-Dmain=run_plugin', dependencies: [ibresolve, rdmacm])
executable('plugin-probe', 'plugin_probe.c', dependencies: dl)
