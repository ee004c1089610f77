# SPDX-License-Identifier: MIT
executable('epoll-resolve', 'epoll_resolve.c', dependencies: ibresolve)
executable('rdmacm-echo', 'rdmacm_echo.c', dependencies: [ibresolve, rdmacm, ibverbs])
executable('verbs-exchange', 'verbs_exchange.c', dependencies: [ibresolve, ibverbs])
