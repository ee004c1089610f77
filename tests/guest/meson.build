# SPDX-License-Identifier: MIT
# Programs that the tests run in the guest. They are never installed, and leave their clean-up to
# the kernel, so they are built without sanitizers.
foreach probe : ['addrinfo', 'loop', 'rc', 'report']
  executable(
    probe + '-probe',
    'probes' / probe + '_probe.c',
    dependencies: [ibumad, ibverbs, rdmacm],
    override_options: ['b_sanitize=none'],
  )
endforeach

executable('table-probe', 'probes/table_probe.cpp', dependencies: sources)
