# SPDX-License-Identifier: MIT
curl = dependency('libcurl')

fetch = declare_dependency(
  link_with: static_library(
    'fetch',
    'downloader.cpp',
    'fetched_folder.cpp',
    'fetcher.cpp',
    'url_poller.cpp',
    dependencies: [config, curl, map_formats, sys, threads],
  ),
  include_directories: '.',
  dependencies: [config, map_formats, sys],
)
