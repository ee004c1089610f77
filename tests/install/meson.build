# SPDX-License-Identifier: MIT
# The tests build these against what they install; here they are only kept compiling.
executable('main-job', 'main_job.c', dependencies: [ibresolve, rdmacm])
executable('long-job', 'long_job.c', dependencies: [ibresolve, rdmacm])
