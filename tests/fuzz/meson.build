# SPDX-License-Identifier: MIT
# With -Dfuzz=true these are libFuzzer programs. Otherwise each replays its folder of inputs.
fuzz_targets = {
  'acm_request': [proto],
  'client_reply': [client_core],
  'control': [control],
  'hostlist': [cli_text],
  'hosts': [config],
  'ibacm_addresses': [config],
  'ibacm_options': [config],
  'kernel_netlink': [proto],
  'lease': [map_formats],
  'map': [map_formats],
  'opensm_command_line': [opensm_settings],
  'opensm_options': [opensm_settings],
  'opensm_qos_policy': [opensm_settings],
  'peer_mad': [proto],
  'route_netlink': [proto],
  'routes': [config],
  'sa_mad': [proto],
  'sa_records': [survey],
  'snapshot': [proto],
  'table_reader': [proto_headers],
  'yaml': [config],
}

if get_option('fuzz')
  fuzz_main = declare_dependency(link_args: '-fsanitize=fuzzer')
else
  fuzz_main = declare_dependency(
    link_with: static_library('replay', 'replay.cpp', build_by_default: false, kwargs: test_program),
  )
endif

fuzzers = []
foreach name, parts : fuzz_targets
  fuzzers += executable(
    'fuzz-' + name,
    name + '.cpp',
    dependencies: [parts, fuzz_main],
    build_by_default: false,
  )
  if not get_option('fuzz')
    test(name, fuzzers[-1], args: meson.current_source_dir() / 'inputs' / name, suite: 'fuzz')
  endif
endforeach
alias_target('fuzzers', fuzzers)
