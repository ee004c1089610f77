# SPDX-License-Identifier: MIT

# The stand-in loads into Debian's programs, so it can have no sanitizer runtime. Benchmarks run
# through both pieces, so they are optimised in every build.
lab_options = ['b_sanitize=none', 'b_coverage=false', 'optimization=2']
lab_headers = []
foreach library : [ibumad, ibverbs, rdmacm]
  lab_headers += library.partial_dependency(compile_args: true, includes: true)
endforeach

lab_standin = shared_module(
  'lab-standin',
  'standin/link.c',
  'standin/rdmacm.c',
  'standin/umad_device.c',
  'standin/umad_io.c',
  'standin/verbs_cq.c',
  'standin/verbs_device.c',
  'standin/verbs_memory.c',
  'standin/verbs_qp.c',
  dependencies: [lab_headers, threads],
  gnu_symbol_visibility: 'default',
  override_options: lab_options,
)

lab_relay = executable(
  'lab-relay',
  'relay/commands.cpp',
  'relay/loop.cpp',
  'relay/mad_layer.cpp',
  'relay/main.cpp',
  'relay/ports.cpp',
  'relay/queue_pairs.cpp',
  'relay/sa_tap.cpp',
  'relay/simulator.cpp',
  'relay/wire.cpp',
  dependencies: lab_headers,
  override_options: lab_options,
)

lab_probe = executable('lab-probe', 'probe.c', dependencies: [ibumad, ibverbs, rdmacm])

alias_target('lab', lab_standin, lab_relay, lab_probe)
