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

To find the GID for an address, the daemon looks in four places, in this order:
the node's own addresses, the hosts file, the kernel's IPoIB neighbour table,
and the peers that answer ibacm's multicast protocol. The hosts file is the
daemon's own list of addresses and GIDs, and not _/etc/hosts_. A host name that
the daemon does not know goes to the system resolver first. The daemon notices
changes to adapters, ports, interfaces, addresses and the host name while it
runs. It does not use RoCE or iWARP ports.

The daemon refuses a lookup, which means that it gives no path, if its answer
could be wrong or late. librdmacm then asks the kernel, and the kernel asks the
daemon. If the daemon refuses the kernel too, the kernel asks the SA itself.

The shim, _libibresolve-preload.so_, is a library that replaces
*rdma_getaddrinfo*(3) in a program that preloads it. Stock librdmacm means
librdmacm without the shim. With *server.librdmacm: false*, stock librdmacm does
not find the daemon, and always asks the kernel. Start with that setting;
*ibresolved.yaml*(5) says why.

# OPTIONS

*-c*, *--config* _FILE_
	Read the settings from _FILE_; see *ibresolved.yaml*(5).

*--check-config*
	Read the settings and the hosts file, report on them, and exit.

*--runtime-dir* _DIR_
	Keep the sockets in _DIR_, and the port files, which hold the numbers of
	the daemon's TCP ports. librdmacm looks only in _/run_.

*--port* _TCP-PORT_
	Listen on this loopback TCP port. The default is 6125. With 0, the daemon
	picks a free port.

*--log-level* _LEVEL_
	Set the log level to *error*, *warning*, *info* (the default) or *debug*.

*-O* _FILE_, *-A* _FILE_
	Read ibacm's options or addresses from _FILE_.

*-D*
	Go into the background as soon as the daemon is serving.

*-P*, *--systemd*
	Stay in the foreground. This is the default, unlike in ibacm.

*-h*, *--help*, *-V*, *--version*
	Show the usage or the version.

# SIGNALS

*SIGHUP*
	Read the settings and data files again, and reopen the log file. The
	daemon keeps its clients and its cache. If the settings or the hosts file
	cannot be used, the old ones stay in effect and the log says why. A change
	to a key under *server* needs a restart, except for *server.max_clients*
	and *server.timeout*.

*SIGTERM*, *SIGINT*
	Answer the pending requests, save the cache, and exit. With *sa.notices:
	true*, also withdraw the subscriptions at the SA.

# SERVICE

*systemctl enable --now ibresolved* starts the daemon now and at boot.
_ibresolved.socket_ also starts it when a client connects, unless that client is
stock librdmacm. Both units conflict with ibacm's, so starting one daemon stops
the other. Disable ibacm's units as well.

*systemctl reload ibresolved* checks the files first, and fails if one is bad.

*systemctl restart ibresolved* keeps the cache, and each entry keeps its age. It
also keeps up to 4096 sockets open, counting both connections and listeners. If
the daemon was stopped for more than ten seconds, it starts with an empty cache,
and asks the SA for each path at its next use.

systemd's watchdog ends a daemon that has hung for 30 seconds. systemd restarts
the daemon whenever it ends, except after *systemctl stop* or a bad
configuration. Stock librdmacm's connections stay open in the meantime. If a
program had a lookup under way when the daemon ended, that program gets its
later paths through the kernel.

*systemctl stop ibresolved* closes the connections. Stock librdmacm never
reconnects, so a later lookup kills the program with *SIGPIPE*, unless it
ignores that signal. To prevent this, set *server.librdmacm: false*. Preloading
the shim also prevents it, but not for a program that bypasses the shim, as one
that links librdmacm statically does.

# LOG

The daemon logs to *log.file* if that is set and can be opened. Otherwise it
logs to stderr, or to the journal if it runs under systemd or with *-D*. Journal
entries about a port have the field *IB_PORT*:

	journalctl -u ibresolved IB_PORT=mlx5_0:1

A separate thread opens and writes the log, so a log that hangs does not delay
lookups. Up to 2 MiB of messages wait for that thread. Beyond that, the oldest
are dropped. When the log works again, a warning says how many were lost.

Each line has the time at which the daemon logged it, even if it was written
later. In the journal, that time is the field *LOGGED_USEC*.

To get away from a log that hangs, set another *log.file* and reload. The
messages that were waiting go to the new file. Each reload during the hang
leaves one thread waiting for the old file. The daemon allows 4 such threads for
one file name and 16 in all. Beyond that, a reload does not reopen the log until
one of them returns.

When the daemon exits, it waits up to one second for the log to be written.

# PRIVILEGES

The daemon must be able to open _/dev/infiniband/umad\*_ and to write in its
runtime folder. The following are optional. If one is missing, the daemon warns
once and runs without the feature that needs it.

*CAP_NET_ADMIN*
	This is needed to answer the kernel. The daemon must also be in the
	initial network namespace.

*CAP_NET_RAW*
	This is needed to use the multicast protocol's Q_Key.

_/dev/infiniband/uverbs\*_
	These are needed for the multicast protocol and for port events. Without
	events, the daemon polls the ports.

The unit runs the daemon as root, but with only those two capabilities. Without
*CAP_DAC_OVERRIDE*, root must obey a file's permission bits. So the daemon
cannot read a data file that has mode 0600 and belongs to another user. A data
file also must not be in _/tmp_, because the service has a _/tmp_ of its own.

The service can write only in _/run_, and the unit lists some parts of _/run_
that are closed to it too. To use *log.file*, give the service a folder with
*systemctl edit ibresolved*. This example allows _/var/log/ibresolved_:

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
	This folder holds the control socket, the shared table, the lock, and
	the cache that is saved from one run to the next. The shared table is a
	file of the daemon's answers, which libibresolve and the shim map into
	memory.

_/run/ibresolved-map/_
	The fabric map and its leases, if the site has one; see *ibresolved-map*(8).

# EXIT STATUS

*0*
	The daemon was stopped by a signal, or *--check-config* found the
	configuration valid.

*1*
	The daemon could not start or could not continue.

*64*
	The command line is wrong.

*78*
	The configuration is wrong.

# SEE ALSO

*ibresolved.yaml*(5), *resolve-cli*(1), *ibresolved-map*(8), *ibresolve*(3),
*ibacm*(8), *ib_acme*(1), *rdma_getaddrinfo*(3)
