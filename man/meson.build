# SPDX-License-Identifier: MIT
scdoc = find_program('scdoc', required: get_option('man'))

if scdoc.found()
  foreach page : ['ibresolve.3', 'ibresolved.8', 'ibresolved-map.8', 'ibresolved.yaml.5', 'resolve-cli.1']
    custom_target(
      page,
      input: page + '.scd',
      output: page,
      command: scdoc,
      feed: true,
      capture: true,
      install: true,
      install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
    )
  endforeach
endif
