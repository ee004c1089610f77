# SPDX-License-Identifier: MIT
# Programs that the tests run in the guest. They are never installed, and leave their clean-up to
# the kernel, so they are built without sanitizers.
foreach probe : ['addrinfo', 'loop', 'rc', 'report', 'survivor']
  executable(
    probe + '-probe',
    'probes' / probe + '_probe.c',
    dependencies: [ibumad, ibverbs, rdmacm],
    override_options: ['b_sanitize=none'],
  )
endforeach

# Only the guest suite needs these libraries, and it fails without the probes.
foreach probe, package : {'fabric': 'libfabric', 'mpi': 'ompi-c', 'router': 'libmnl'}
  library = dependency(package, method: 'pkg-config', include_type: 'system', required: false)
  if library.found()
    executable(
      probe + '-probe',
      'probes' / probe + '_probe.c',
      dependencies: library,
      override_options: ['b_sanitize=none'],
    )
  endif
endforeach

executable('bulk-probe', 'probes/bulk_probe.cpp', dependencies: node)
