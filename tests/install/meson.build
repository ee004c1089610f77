# SPDX-License-Identifier: MIT
# test_install.py builds this against each installation; here it is only kept compiling.
executable('main-job', 'main_job.c', dependencies: [ibresolve, rdmacm])
