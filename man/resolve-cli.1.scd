resolve-cli(1)

; SPDX-License-Identifier: MIT

# NAME

resolve-cli - query and control the InfiniBand path resolver

# SYNOPSIS

*resolve-cli* [_OPTION_]... _COMMAND_ [_ARGUMENT_]...

# DESCRIPTION

*resolve-cli* asks *ibresolved*(8) for paths, shows its state, and changes it.

A _DEST_ or _SOURCE_ is a name, an IP address, *gid:*_GID_ or *lid:*_LID_. A GID
needs its prefix because it is written like an IPv6 address. A _PORT_ is a
device and a number, such as *mlx5_0:1*; the device alone means its port 1.
Numbers are decimal, or hexadecimal after *0x*.

# OPTIONS

These may come before or after the command.

*-j*, *--json*
	Print one JSON object; *monitor* prints one on each line.

*-t*, *--timeout* _SECONDS_
	How long to wait for each reply. The default is 10.

*--runtime-dir* _DIR_
	The daemon's runtime folder.

*-h*, *--help*; *-V*, *--version*
	Show help, for a command if one is given, or the version.

*query*, *warm* and *explain* take these:

*-s*, *--source* _SOURCE_
	Where the path starts. By default the daemon chooses.

*-k*, *--pkey* _PKEY_
	The partition.

*--service-id* _ID_
	The service ID, which a QoS policy can match.

# LOOKUPS

These work with ibacm too. Each takes *-S*, *--server* _HOST_[:_PORT_] to ask
over TCP, or the path of a Unix socket.

*query* _DEST_...
	Resolve each destination and show its path.

	*--verify* also asks the SA, and fails if it disagrees. *--timing* tells
	whether the path was cached, and times cached lookups. *--addrinfo* shows
	what *rdma_getaddrinfo*(3) returns, for the port given by *--service*.
	*--nodelay* fails unless the path is cached, and starts the lookup.
	*--no-table* asks the daemon even if its shared table has the answer.

*warm* [_HOSTLIST_]...
	Resolve every host of lists in Slurm's notation, such as
	*rack[1-2]n[01-16,20]-ib,login1*, and name those that fail. With *-* or no
	list it reads standard input. The limit is 262,144 hosts. Hosts that time out
	are asked again as long as each round resolves some.

	*-f*, *--file* _FILE_ reads lists from a file, where *#* starts a comment.
	*-n*, *--dry-run* only prints the hosts. *-q*, *--quiet* prints nothing
	unless a host fails.

*endpoints*
	List each partition of each active port, with its addresses.

*stats*
	Show ibacm's seven counters, in total and for each endpoint.

# DIAGNOSIS

*status*, *cache*, *flush* and *verify* take *-p*, *--port* _PORT_, once or more,
to leave other ports out.

*status*
	Ask each port's SA for a sign of life, and show the daemon's state. It
	succeeds if a port is active and the SA of every active port answers. A
	port named with *--port* must be active.

	*-w*, *--wait* waits for that, for *--timeout* or else 60 seconds. *-q*,
	*--quiet* prints only the problems.

*doctor* [_PEER_...]
	Check this node, and say what to do about each finding: the daemon, other
	resolvers, the kernel service, each port and its events, the SA and what it
	permits, QoS, and eight cached paths of each port. The path to each _PEER_,
	of which there may be 16, is compared with the SA's too.

	It changes no setting and repairs nothing. It asks the SA itself, which
	needs root, with one query at a time: 11 for each port and one for each
	peer, each sent twice at most. The daemon adds a query for each peer that is
	not cached. With *--json* it adds the system's versions and the daemon's
	status, for a bug report. It exits with 1 if it finds an error.

*explain* _DEST_
	Show each step of a lookup with its time and, if it fails, the likely
	cause and what to check. It also says whether stock librdmacm would be
	answered or left to the kernel. *--no-cache* asks the SA even for a cached path.

*cache* [_DEST_]
	List cached paths and learned addresses. *--pkey*, *--paths* and
	*--addresses* narrow the list.

*monitor*
	Follow requests and fabric events until interrupted. *--failures* leaves
	out requests that succeed.

*metrics*
	Print metrics in Prometheus' text format. *-o*, *--output* _FILE_ replaces
	that file atomically, as *ibresolved-metrics.timer* does every minute.

# CHANGES

These are for root and the daemon's user.

*flush* [_DEST_]
	Drop all that is cached, or what concerns one destination.

*verify*
	Check every cached path against the SA, and repair the cache. It fails if
	any path was wrong or could not be checked.

*reload*
	Read the settings and data files again, and report any fault in the
	settings or the hosts file.

*log-level* [*error*|*warning*|*info*|*debug*]
	Set the log level until the next reload. Anyone may show it.

# SET-UP

*migrate*
	Print the YAML that says what ibacm's files say. *-O*, *--options-file*
	_FILE_ and *-A*, *--address-file* _FILE_ name other files than those in
	_/etc/rdma_. *--output* _FILE_ writes a file, which must not exist.

# EXIT STATUS

*0*
	Success.

*1*
	A lookup, check or reload failed, or the output could not be written.

*2*
	A bad argument or input file.

*3*
	The daemon is absent, busy, too old for the command, or did not answer.

*4*
	Not permitted.

# ENVIRONMENT

*IBRESOLVE_RUNTIME_DIR*
	The default for *--runtime-dir*, in place of _/run_.

*NO_COLOR*
	Turns off colour, which is used on terminals only.

# SEE ALSO

*ibresolved*(8), *ibresolved.yaml*(5), *ibresolve*(3), *saquery*(8)
