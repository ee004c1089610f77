ibresolved.yaml(5)

; SPDX-License-Identifier: MIT

# NAME

ibresolved.yaml - configuration of the InfiniBand path resolver

# SYNOPSIS

_/etc/rdma/ibresolved.yaml_

# DESCRIPTION

*ibresolved*(8) needs no configuration. It reads this file if it exists, or the
file that *--config* names. The file overrides the defaults and ibacm's files,
and command-line options override the file.

A key may be nested or dotted: *paths.max_age: 10m* is the same as *paths:
{max_age: 10m}*. A duration is a whole number and a unit: *ms*, *s*, *m*, *h* or
*d*. A relative file name starts from the folder of this file. A file name of ""
means that there is no file.

If the file has an unknown key, a repeated key or a bad value, the daemon does
not start. Its message gives the file, the line and what is allowed.
*ibresolved --check-config* checks the file without starting the daemon.

*systemctl reload ibresolved* applies a change. A change to a key under *server*
needs a restart instead, except for *server.max_clients* and *server.timeout*.

# KEYS

Each key's default is in parentheses. SA stands for the subnet administrator.
Stock librdmacm means librdmacm in a program that does not preload
_libibresolve-preload.so_. A bulk query is one GetTable query that asks the SA
for a path to every port.

*server.runtime_dir* (/run)
	The folder in which the daemon creates its sockets, and the port files
	that hold the numbers of its TCP ports. librdmacm looks only in /run.
	Allowed: a folder name of up to 88 bytes.

*server.tcp* (true)
	Whether the daemon listens on TCP as well as on its Unix sockets.

*server.listen* (127.0.0.1)
	The address on which the daemon listens for every TCP client but
	librdmacm, such as ib_acme and libibresolve. The daemon does not
	authenticate clients. Allowed: an IP address.

*server.port* (6125)
	The TCP port for those clients. librdmacm gets this number plus one, on
	127.0.0.1. If librdmacm's TCP port is taken, librdmacm uses the Unix
	socket. With 0, the daemon picks two free TCP ports. Allowed: 0 to
	65535.

*server.librdmacm* (true)
	Whether stock librdmacm can find the daemon. With *false*, the daemon
	does not create *ibacm.port* and *ibacm.sock*. Programs then ask the
	kernel, and the kernel asks the daemon, so their calls return what they
	would with no daemon.

	Start with *false*, because *true* has two risks. *rdma_getaddrinfo*(3)
	returns an *AF_IB* entry first, which some libfabric programs cannot
	use. And a program that has used the daemon can die of *SIGPIPE* after
	the daemon is stopped.

*server.max_clients* (16384)
	The most connections that the daemon serves at once. Allowed: 1 to
	1000000.

*server.timeout* (4s)
	The daemon answers every request within this time, with a failure if it
	has no path yet. Keep it below the clients' *IBRESOLVE_TIMEOUT_MS* (5 s)
	and the unit's *TimeoutSec* (30 s). Allowed: 50ms to 60s.

*server.pid_file* (none)
	The file in which the daemon writes its process ID. systemd does not
	need one. Allowed: a file name.

*librdmacm.strict* (true)
	With *true*, the daemon answers stock librdmacm only when the kernel
	would get the same path, and the next two settings limit how long
	librdmacm waits. With *false*, librdmacm is answered as ib_acme is, and
	may get the wrong SL or P_Key.

*librdmacm.route_wait* (20ms)
	How long stock librdmacm waits for a path that is not cached, if its
	request has a source address. The time is short because
	*rdma_resolve_route*(3) sends such requests, and programs expect that
	call not to block. After this time the daemon replies that it has no
	path, and librdmacm asks the kernel. Allowed: 0 to 60s.

*librdmacm.addrinfo_wait* (500ms)
	How long stock librdmacm waits for a path that is not cached, if its
	request has no source address. Such a request comes from
	*rdma_getaddrinfo*(3). Allowed: 0 to 60s.

*ports.exclude* (none)
	Devices or ports that the daemon does not use, such as [mlx5_2,
	"mlx5\_[4-7]", "mlx4\_\*:2"]. The kernel resolves their paths as it does
	without the daemon. A pattern with a colon matches ports, and one
	without matches whole devices. If udev has renamed a device, use its new
	name. Allowed: a list of shell patterns.

*addresses.hosts_file* (none)
	The daemon's own hosts file, which maps addresses to GIDs. It is not
	_/etc/hosts_. If the daemon cannot read it within 10 s of starting, it
	serves without the file until the next reload. See *HOSTS FILE*.
	Allowed: a file name.

*addresses.max_age* (10m)
	How long the daemon keeps the GID that it has learned for an address. An
	address that is in use is refreshed before this time is up. Allowed: 1s
	to 30d.

*addresses.failure_age* (5s)
	How long the daemon remembers that it could not resolve an address.
	Allowed: 0 to 1h.

*addresses.neighbours* (true)
	Whether the daemon takes GIDs from the kernel's IPoIB neighbour table.

*addresses.system_resolver* (true)
	Whether the daemon turns host names into IP addresses with the system's
	resolver (/etc/hosts, DNS).

*paths.max_age* (10m)
	How long the daemon keeps a path from the SA. A path that is in use is
	refreshed before this time is up. Allowed: 1s to 30d.

*paths.failure_age* (5s)
	How long the daemon remembers that it could not find a path. Allowed: 0
	to 1h.

*paths.serve_stale* (5m)
	While the SA does not respond, the daemon may serve a path for this long
	past *paths.max_age*. It never does so while the SA responds. Allowed: 0
	to 1d.

*paths.capacity* (131072)
	The most paths that the daemon caches for each port. Allowed: 1 to
	16777216.

*paths.service_id* (auto)
	Whether the daemon puts the service ID in its queries, and caches a
	separate path for each service ID. With *auto*, it does so if the SA
	says that QoS is on. Allowed: auto, always, never.

*paths.source* (sa)
	Where paths come from. With *multicast*, the daemon does not ask the SA
	for the path to a peer that it has heard by ibacm's multicast protocol.
	It builds that path from a multicast group that both have joined. Other
	paths still come from the SA. Allowed: sa, multicast.

*paths.loopback* (local)
	Where the path from a port to itself comes from. With *local*, the
	daemon builds it without asking the SA. Allowed: local, sa.

*paths.route_file* (none)
	A route dump, which is a file of path records from OpenSM. With it, the
	daemon fills its cache in advance. See *ROUTE DUMP*. Allowed: a file
	name.

*sa.timeout* (2s)
	The longest that the daemon waits for the SA in one attempt. A bulk
	query may take ten times as long. While one is under way, the port holds
	back its single queries for at most half of *sa.timeout*, unless it has
	only one. Allowed: 50ms to 60s.

*sa.retries* (2)
	The number of attempts after the first. By default, a query therefore
	gets three attempts, and 6 s at most. The daemon sends it again only if
	it seems to be lost, because the SA has answered a later query.
	Otherwise it spends the attempt waiting. A client still gets its reply
	within *server.timeout*. Allowed: 0 to 20.

*sa.max_window* (64)
	The most queries that one port has in flight to the SA. The daemon
	adapts the actual number, up to this limit. Allowed: 2 to 1024.

*sa.notices* (false)
	Whether the daemon subscribes to the SA's notices of ports that come and
	go. *This can crash OpenSM.* The crash happens if about 45 subscribed
	ports are lost at once, as when a rack loses power. To prevent it, run
	OpenSM with *OSM_UMAD_MAX_PENDING=100000* or more in its environment.

*sa.bulk* (true)
	Whether the daemon may replace a burst of single queries with one bulk
	query.

*multicast.enabled* (true)
	Whether the daemon uses ibacm's multicast protocol to ask peers for
	their addresses, and to answer them. Each group that it joins costs the
	subnet manager some work.

*multicast.min_mtu* (2048)
	The MTU of the multicast group, in bytes. It is part of the group's
	name, so it must be the same on every node. Allowed: 256, 512, 1024,
	2048, 4096.

*multicast.min_rate* (10)
	The rate of the multicast group, in Gb/s. It is part of the group's
	name, so it must be the same on every node. Allowed: an InfiniBand rate,
	2.5 to 1200.

*map.urls* (none)
	The folders from which the fetcher downloads the fabric map; see
	*ibresolved-map*(8). List one for each SM host of each subnet. Allowed: up
	to 64 URLs that start with http://, https:// or file:///.

*map.public_keys* (none)
	The keys that a map's lease may be signed with, as *ibresolved-map keygen*
	prints them. Without a key, the daemon uses no map. Allowed: up to 16 keys.

*map.folder* (/run/ibresolved-map)
	Where the fetcher puts the map, and where the daemon reads it.

*map.interval* (3s)
	How often the fetcher asks for a new lease. The daemon reads the folder
	three times as often. Keep it under a third of the lease, which is 30 s by
	default. Allowed: 50ms to 1m.

*kernel.enabled* (true)
	Whether the daemon answers the kernel's path queries.

*shared_table.enabled* (true)
	Whether the daemon publishes its answers in the shared table. That is
	shared memory, which libibresolve reads without asking the daemon.

*log.level* (info)
	The least severe messages that are logged. With *debug*, every lookup
	that reaches the daemon is logged. Allowed: error, warning, info, debug.

*log.file* (none)
	A file to log to, in place of the journal or stderr. A reload reopens
	it. The systemd unit must be allowed to write there. *ibresolved*(8)
	says how, and what happens if the file hangs. Allowed: a file name.

# ENDPOINTS

An endpoint is a port in one partition. The daemon finds all endpoints by
itself. Use the *endpoints* list to give them more names and IP addresses. If
the list is present, the daemon does not read _ibacm_addr.cfg_. Each item takes
these keys:

*device* (the first device that has the port)
	The name that *ibstat*(8) shows.

*port* (1)
	The port's number on the device.

*pkey* (default)
	A P_Key in hexadecimal, or *default* for the port's first P_Key.

*addresses* (none)
	A list of IP addresses, and host names of up to 63 characters.

# HOSTS FILE

Each line has an IP address or a host name, and then a GID. A QPN and flags may
follow, and are ignored. The lines after *[pkey=*_HEX_*]* apply only to that
partition. The lines after *[]* apply to all partitions again. A comment starts
with *#*.

A bad line is reported, and the other lines load. If one address has two
different GIDs in one partition, the daemon reports that and ignores every line
for the address.

# ROUTE DUMP

OpenSM's dump_pr plug-in writes this file. The daemon keeps only the rows of
this node's ports. Their paths expire *paths.max_age* after the file was
written. Rows that are invalid or that contradict others are reported and left
out.

A port takes no paths from the file in any of these cases:

- The file is older than the last change that this run of the daemon saw on that
  port.
- The port's LID differs from its LID in the file.
- The port has more than one P_Key.
- The port needs a GRH on every packet.

# EXAMPLE

```
endpoints:
  - {device: mlx5_0, port: 1, pkey: 0x8001, addresses: [node1]}
addresses:
  hosts_file: ibacm_hosts.data
paths:
  max_age: 30m
sa.bulk: false
```

# FILES

_/etc/rdma/ibacm_opts.cfg_, _/etc/rdma/ibacm_addr.cfg_
	ibacm's options and addresses. The daemon reads them if they exist.
	*resolve-cli migrate* prints their equivalent in YAML.

# SEE ALSO

*ibresolved*(8), *ibresolved-map*(8), *resolve-cli*(1)
