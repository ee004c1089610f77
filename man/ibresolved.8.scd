ibresolved(8)

; SPDX-License-Identifier: MIT

# NAME

ibresolved - resolve names and IP addresses to InfiniBand paths

# SYNOPSIS

*ibresolved* [_OPTION_]...

# DESCRIPTION

*ibresolved* caches path records from the subnet administrator (SA) for RDMA
programs and for the kernel (IPoIB, SRP, iSER, NVMe-oF, NFS, Lustre). It takes
the place of *ibacm*(8): it speaks the same protocols and reads the same files.
It needs no configuration, and nothing has to run on the peers.

It finds the GID for an address among the node's own addresses, then in the
hosts file, in the kernel's IPoIB neighbour table, and by ibacm's multicast
protocol. Other names go through the system resolver. It follows adapters,
ports, interfaces, addresses and the host name as they change. RoCE and iWARP
ports are left alone.

When it refuses a lookup, librdmacm and the kernel ask the SA themselves.

# OPTIONS

*-c*, *--config* _FILE_
	Read the settings from _FILE_; see *ibresolved.yaml*(5).

*--check-config*
	Read the settings and the hosts file, report on them, and exit.

*--runtime-dir* _DIR_
	Keep the sockets and port files in _DIR_. librdmacm looks in _/run_
	alone.

*--port* _PORT_
	The loopback TCP port, 6125 by default. 0 picks a free one.

*--log-level* _LEVEL_
	*error*, *warning*, *info* (the default) or *debug*.

*-O* _FILE_, *-A* _FILE_
	Read ibacm's options or addresses from _FILE_.

*-D*
	Go into the background once serving.

*-P*, *--systemd*
	Stay in the foreground. Unlike ibacm, it does so by default.

*-h*, *--help*, *-V*, *--version*
	Show the usage or the version.

# SIGNALS

*SIGHUP*
	Read the settings and data files again, keeping clients and cache. If
	the settings or the hosts file cannot be used, the old ones stay and the
	log says why. Keys under *server*, other than *max_clients* and *timeout*,
	need a restart.

*SIGTERM*, *SIGINT*
	Answer the pending requests, withdraw the subscriptions at the SA, save
	the cache, and exit.

# SERVICE

*systemctl enable --now ibresolved* starts it now and at boot.
_ibresolved.socket_ also starts it for the first client other than stock
librdmacm. Both units conflict with ibacm's, so starting one daemon stops the
other; disable ibacm's as well.

*systemctl reload ibresolved* fails if a file is bad.

*systemctl restart ibresolved* keeps the cache with its ages, and up to 4096
connections, the listeners among them. After a stop of more than ten seconds,
every path is asked for again.

The watchdog ends a daemon that has hung for 30 seconds. systemd restarts it
after any end but a stop or a bad configuration, and keeps stock librdmacm's
connections open meanwhile. A program whose lookup was under way gets its later
paths through the kernel.

After a stop the connections are closed. Stock librdmacm never reconnects, and a
program that does not ignore *SIGPIPE* dies of it in a later lookup.
*server.librdmacm: false* prevents that, and so does _libibresolve-preload.so_.

Journal entries about a port have the field *IB_PORT*:

	journalctl -u ibresolved IB_PORT=mlx5_0:1

# PRIVILEGES

The daemon needs to open _/dev/infiniband/umad\*_ and to write in its runtime
folder. Without one of the following it warns once and serves the rest:

*CAP_NET_ADMIN*
	to answer the kernel, in the initial network namespace;

*CAP_NET_RAW*
	for the multicast protocol's Q_Key;

_/dev/infiniband/uverbs\*_
	for multicast and port events. It polls the ports instead.

The unit runs it as root with those two capabilities alone, so a data file must
be readable by its permission bits, and not be in _/tmp_. It can write only in
_/run_, less the parts that the unit lists. To use *log.file*, add the folder
with *systemctl edit ibresolved*:

	\[Service]++
LogsDirectory=ibresolved

# FILES

_/etc/rdma/ibresolved.yaml_
	The settings.

_/etc/rdma/ibacm_opts.cfg_, _/etc/rdma/ibacm_addr.cfg_
	ibacm's options and addresses.

_/run/ibacm-unix.sock_, _/run/ibacm-tcp.port_
	The socket and the TCP port for *ib_acme*(1) and libibresolve.

_/run/ibacm.sock_, _/run/ibacm.port_
	The socket and the TCP port for librdmacm.

_/run/ibresolved/_
	The control socket, the shared table, the lock, and the cache between
	two runs.

# EXIT STATUS

*0*
	It was stopped by a signal, or the configuration is valid.

*1*
	It could not start or go on.

*64*
	A bad option.

*78*
	A bad configuration.

# SEE ALSO

*ibresolved.yaml*(5), *resolve-cli*(1), *ibresolve*(3), *ibacm*(8),
*ib_acme*(1), *rdma_getaddrinfo*(3)
