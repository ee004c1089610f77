resolve-cli(1)

; SPDX-License-Identifier: MIT

# NAME

resolve-cli - query and control the InfiniBand path resolver

# SYNOPSIS

*resolve-cli* [_OPTION_]... _COMMAND_ [_ARGUMENT_]...

# DESCRIPTION

*resolve-cli* asks *ibresolved*(8) for paths, shows the daemon's state, and
changes it.

A _DEST_ or _SOURCE_ is a name, an IP address, *gid:*_GID_ or *lid:*_LID_. A GID
needs its prefix because it is written like an IPv6 address.

A _DEST_ or _PEER_ with a bracket, a comma or a blank is a host list, such as
*node[01-16],gpu[1-8/2]*. *cache* and *flush* name the destinations that matched
nothing on standard error, and still exit with 0.

A _PORT_ is a device and a number, such as *mlx5_0:1*. The device alone means
its port 1. Numbers are decimal, or hexadecimal if they start with *0x*.

The shared table is a file of the daemon's answers, which clients map into
memory and read without asking the daemon. SA stands for the subnet
administrator.

The fabric map is an optional file that describes every path of the subnet; see
*ibresolved-map*(8). The daemon uses it only while a signed lease is in force.
Its answers count as cached, but are not in the cache.

# OPTIONS

These options may come before or after the command.

*-j*, *--json*
	Print one JSON object. *monitor* prints one object on each line.

*-t*, *--timeout* _SECONDS_
	Wait this long for each reply. The default is 10 seconds.

*--runtime-dir* _DIR_
	Look for the daemon's sockets in this folder.

*-h*, *--help*
	Show help. If a command is given, show the help for that command.

*-V*, *--version*
	Show the version.

The commands *query*, *warm*, *env* and *explain* also take these options:

*-s*, *--source* _SOURCE_
	Start the path here. By default the daemon chooses the source.

*-p*, *--port* _PORT_
	Start the path at this port, in place of *--source*. It may also be an IPoIB
	interface, such as *ib0.8012*, which gives the partition too.

*-k*, *--pkey* _PKEY_
	Ask for a path in this partition.

*--service-id* _ID_
	Ask for a path with this service ID, which a QoS policy can match.

The commands *status*, *cache*, *flush* and *verify* also take this option:

*-p*, *--port* _PORT_
	Consider only this port. Repeat the option to name several ports.

# LOOKUPS

These commands work with ibacm too. Each takes *-S*, *--server*
_HOST_[:_TCP-PORT_] to ask a daemon over TCP. The same option also takes the
file name of a Unix socket.

*query* _DEST_...
	Resolve each destination and show its path.

	*--verify* also asks the SA, and fails if the SA gives another path.

	*--timing* times the lookup, and says whether its path was already
	cached. It then times cached lookups, over the socket and from the
	shared table.

	*--addrinfo* shows what *rdma_getaddrinfo*(3) returns. *--service* gives
	that call's _service_ argument, which is the port number that a program
	would connect to. It is not the same as *--service-id*.

	*--nodelay* fails if the path is not cached. The daemon then starts the lookup
	in the background.

	*--no-table* asks the daemon even if the shared table has the answer.

	*--field* _NAME_ prints only this value, on one line for each destination.
	_NAME_ is the JSON name of a field of the result or its path, such as *sl*,
	*pkey*, *device* or *pkey_index*. If any destination has no value, nothing is
	printed and the exit status is 1.

*warm* [_HOSTLIST_]...
	Resolve every host in the lists, and name the hosts that fail. The lists are in
	Slurm's notation, such as *rack[1-2]n[01-16,20]-ib,login1*, and may have
	262,144 hosts in all. With *-* or no list, *warm* reads standard input. It asks
	again for the hosts that time out, for as long as each round resolves some.

	A name is resolved on every rail and partition on which it has an address,
	unless *--port*, *--source* or *--pkey* narrows that.

	*-f*, *--file* _FILE_ reads lists from a file, in which *#* starts a comment. It
	may be a host file of Open MPI, MPICH, Intel MPI, LSF, PBS or Grid Engine.

	*-n*, *--dry-run* prints the hosts and resolves none.

	*-q*, *--quiet* prints nothing unless a host fails.

*env* *ucx*|*nccl* _PEER_...
	Print the settings of UCX or NCCL that follow from the paths to the peers,
	as *export* lines for a POSIX shell. They give the port, the partition and the
	SL, and for UCX the MTU. They keep a job to one port. If no settings suit
	every peer, nothing is printed and the exit status is 1.

*endpoints*
	List the endpoints, with their devices, interfaces and addresses. An
	endpoint is one partition of one active port.

*stats*
	Show ibacm's seven counters, in total and for each endpoint.

# DIAGNOSIS

*doctor* [_PEER_...]
	Check this node, and say what to do about each finding. The checks cover
	the daemon, rivals such as ibacm, whether the daemon answers the kernel,
	each port and its events, the fabric map, the SA and what it permits,
	QoS, and eight cached paths of each port. The path to each _PEER_ is also
	compared with the SA's. You may name up to 16 peers.

	A fabric map that is set up but not in use is a warning. One that the SA
	contradicts is an error.

	*doctor* changes no setting and repairs nothing. It asks the SA itself, which
	needs root. It sends one query at a time: at most 11 for each port, and one for
	each peer. A query that gets no answer is sent once more. The daemon adds one
	query for each peer that is not cached.

	With *--json*, the output also has the system's versions and the daemon's
	status, for a bug report. The exit status is 1 if any finding is an error.

*status*
	Check that each port's SA answers, and show the daemon's state. The command
	succeeds if at least one port is active, and the SA of every active port
	answers. A port that is named with *--port* must be active.

	Show the lookups answered and the SA queries saved, for the kernel, stock
	clients and libibresolve. Also show the queries that the daemon sent, and
	the net gain. Hits in the shared table are left out.

	If a fabric map is set up, show its generation, age and hits for each
	port, or why it is not in use. That does not change the exit status.

	*-w*, *--wait* waits until the command would succeed. It waits for 60 seconds,
	or for the time that *--timeout* gives.

	*-q*, *--quiet* prints only the problems.

*explain* _DEST_...
	Show each step of a lookup, with its time. If the lookup fails, show the
	likely cause and what to check. Also say whether the daemon would answer
	stock librdmacm, or leave it to ask the kernel. Stock librdmacm is
	librdmacm in a program that does not preload _libibresolve-preload.so_.

	If a fabric map is set up, say whether it gave the path, and if not, why.

	*--no-cache* asks the SA even if the path is cached or in the fabric map.

	A path from the cache or the fabric map is compared with the SA's. If they
	differ, *explain* shows how, the daemon drops its path, and the exit status
	is 1. If the SA does not answer, the path is shown as not confirmed, and the
	exit status is 0. *--no-check* skips the comparison.

	*--from* _HOST_ asks the SA for the path from another node to _DEST_, and
	says why if there is none. *--source* then chooses the local port that asks.
	Only root and the daemon's user may use it.

*cache* [_DEST_]...
	List cached paths and learned addresses, or only those for _DEST_.

	*--pkey* _PKEY_ lists only one partition. *--paths* lists only paths, and
	*--addresses* lists only addresses.

*monitor*
	Show fabric events and every request that reaches the daemon, until
	interrupted. A lookup that a client answers from the shared table does not
	reach the daemon.

	Each request is shown with its program, process ID and user, as far as they
	are known. Only root and the daemon's user see those of other users. The
	kernel's requests have no process.

	*--failures* leaves out the requests that succeed.

*metrics*
	Print metrics in Prometheus' text format.

	*-o*, *--output* _FILE_ replaces that file atomically instead.
	*ibresolved-metrics.timer* does this every minute.

# CONTROLLING THE DAEMON

Only root and the daemon's user may run these commands.

*flush* [_DEST_]...
	Drop everything that is cached, or only what concerns _DEST_. For those
	paths, the fabric map is not used until a later lease comes.

*verify*
	Check every cached path against the SA, and repair the cache. The command fails
	if any path was wrong or could not be checked. It does not check the fabric
	map; *ibresolved-map verify* does.

*reload*
	Read the settings and data files again, and report any fault in the
	settings or the hosts file. That is the daemon's own list of addresses
	and GIDs, and not _/etc/hosts_.

*log-level* [*error*|*warning*|*info*|*debug*]
	Set the log level until the next reload. With no argument, show the level; any
	user may do that.

# SET-UP

*migrate*
	Print ibacm's settings and addresses as YAML for *ibresolved*. By default it
	reads ibacm's files in _/etc/rdma_.

	*-O*, *--options-file* _FILE_ and *-A*, *--address-file* _FILE_ name other files
	to read.

	*-o*, *--output* _FILE_ writes the YAML to that file, which must not exist.

# EXIT STATUS

*0*
	The command succeeded.

*1*
	A lookup, a check or a reload failed, *env* found no settings, memory ran out,
	or the output could not be written.

*2*
	An argument or an input file is bad.

*3*
	The daemon is absent, busy or too old for the command. Or it did not answer in
	time, or its reply was malformed.

*4*
	This user may not run the command.

# ENVIRONMENT

*IBRESOLVE_RUNTIME_DIR*
	The default for *--runtime-dir*. If it is not set, the default is _/run_.

*NO_COLOR*
	If this is set and not empty, the output has no colour. Colour is used only on
	terminals.

# SEE ALSO

*ibresolved*(8), *ibresolved.yaml*(5), *ibresolved-map*(8), *ibresolve*(3),
*saquery*(8)
