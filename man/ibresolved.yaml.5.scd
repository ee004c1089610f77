ibresolved.yaml(5)

; SPDX-License-Identifier: MIT

# NAME

ibresolved.yaml - configuration of the InfiniBand path resolver

# SYNOPSIS

_/etc/rdma/ibresolved.yaml_

# DESCRIPTION

*ibresolved*(8) needs no configuration. This file, or the one named by
*--config*, overrides the defaults and ibacm's files. Flags override it.

A key may be nested or dotted: *paths.max_age: 10m* is the same as
*paths: {max_age: 10m}*. A duration is a whole number and a unit: *ms*, *s*,
*m*, *h* or *d*. A relative path is relative to this file, and "" means none.

An unknown key, a repeated key or a bad value stops the daemon with the file,
the line and what is allowed. *ibresolved --check-config* checks the file
without starting the daemon.

# KEYS

Defaults are in parentheses.

*server.runtime_dir* (/run)
	The folder for the sockets and port files. librdmacm looks in /run
	alone. Allowed: up to 88 bytes.

*server.tcp* (true)
	Listen on TCP as well as on the Unix sockets.

*server.listen* (127.0.0.1)
	The IP address on which *ib_acme*(1) and other tools connect. Clients are
	not authenticated.

*server.port* (6125)
	The TCP port for those tools. librdmacm gets the next one, on 127.0.0.1; if
	that is taken, it uses the Unix socket. 0 picks two free ports.
	Allowed: 0 to 65535.

*server.librdmacm* (true)
	*false* hides *ibacm.port* and *ibacm.sock*, so stock librdmacm does not
	find the daemon. Programs then ask the kernel, and the kernel asks the
	daemon. No program can notice this mode.

*server.max_clients* (16384)
	Connections served at once. Allowed: 1 to 1000000.

*server.timeout* (4s)
	Every request is answered within this time, if only with a failure.
	Allowed: 50ms to 60s.

*server.pid_file* (none)
	Where to write the process ID.

*librdmacm.strict* (true)
	Answer stock librdmacm only where the kernel would get the same path, and
	limit its waits. *false* answers it like *ib_acme*(1), which may give it
	the wrong SL or P_Key.

*librdmacm.route_wait* (20ms)
	How long stock librdmacm waits for a path that is not cached, if its
	request has a source and so could come from *rdma_resolve_route*(3). It
	then asks the kernel. Allowed: 0 to 60s.

*librdmacm.addrinfo_wait* (500ms)
	The same for a request without a source, which comes from
	*rdma_getaddrinfo*(3). Allowed: 0 to 60s.

*ports.exclude* (none)
	A list of shell patterns for devices or ports that the daemon must leave
	alone, such as [mlx5_2, "mlx4\_\*:2"]. The kernel resolves their paths as it
	does without the daemon.

*addresses.hosts_file* (none)
	A file of addresses and GIDs; see *HOSTS FILE*.

*addresses.max_age* (10m)
	How old a learned address may be. One in use is refreshed before then.
	Allowed: 1s to 30d.

*addresses.failure_age* (5s)
	How long a failure to find an address is remembered. Allowed: 0 to 1h.

*addresses.neighbours* (true)
	Take GIDs from the kernel's IPoIB neighbour table.

*addresses.system_resolver* (true)
	Turn host names into IP addresses with the system's resolver.

*paths.max_age* (10m)
	How old an answer from the SA may be. A path in use is refreshed before
	then. Allowed: 1s to 30d.

*paths.failure_age* (5s)
	How long a failure to find a path is remembered. Allowed: 0 to 1h.

*paths.serve_stale* (5m)
	How long past *max_age* a path may be served while, and only while, the
	SA does not respond. Allowed: 0 to 1d.

*paths.capacity* (131072)
	Cache entries for each port. Allowed: 1 to 16777216.

*paths.service_id* (auto)
	Whether paths are asked for and cached by service ID. *auto* does so if
	the SA supports QoS. Allowed: auto, always, never.

*paths.source* (sa)
	*multicast* builds the path to a peer that was heard by multicast from a
	group that both share. The rest still come from the SA. Allowed: sa, multicast.

*paths.loopback* (local)
	Where the path from a port to itself comes from. Allowed: local, sa.

*paths.route_file* (none)
	OpenSM's route dump, to seed the cache; see *ROUTE DUMP*.

*sa.timeout* (2s)
	The longest wait for one attempt. A bulk query may take ten times as
	long. While one is under way, a backlog of single queries is held for at
	most half of *sa.timeout*. Allowed: 50ms to 60s.

*sa.retries* (2)
	Attempts after the first. As a rule, an attempt sends the query again
	only if the SA has answered a later one; otherwise it goes on waiting.
	Allowed: 0 to 20.

*sa.max_window* (64)
	The most queries in flight on a port. The window adapts below that.
	Allowed: 2 to 1024.

*sa.notices* (false)
	Subscribe to notices of ports that come and go. OpenSM crashes if about
	45 subscribed ports are lost at once, as when a rack loses power, unless
	it runs with OSM_UMAD_MAX_PENDING=100000 or more in its environment.

*sa.bulk* (true)
	Let one GetTable query replace a burst of single ones.

*multicast.enabled* (true)
	Ask and answer by ibacm's multicast protocol.

*multicast.min_mtu* (2048)
	In bytes. Part of the group's name, so it must be the same on every
	node. Allowed: 256, 512, 1024, 2048, 4096.

*multicast.min_rate* (10)
	In Gb/s. Also part of the group's name. Allowed: an InfiniBand rate, 2.5
	to 1200.

*kernel.enabled* (true)
	Answer the kernel's path queries.

*shared_table.enabled* (true)
	Publish answers in shared memory for libibresolve.

*log.level* (info)
	Allowed: error, warning, info, debug.

*log.file* (none)
	A file to log to, in place of the journal or stderr.

# ENDPOINTS

An endpoint is a port in one partition. The daemon finds them all by itself.
The list *endpoints* gives them further names and IP addresses; if it is
present, _ibacm_addr.cfg_ is not read. Each item takes these keys:

*device* (the first device that has the port)
	The name that *ibstat*(8) shows.

*port* (1)
	The port's number on the device.

*pkey* (default)
	A P_Key in hexadecimal, or *default* for the first in the port's table.

*addresses* (none)
	A list of IP addresses, and host names of up to 63 characters.

# HOSTS FILE

Each line is an IP address or a host name, then a GID. A QPN and flags may
follow, and are ignored. A line *[pkey=*_HEX_*]* limits what follows to one
partition, and *[]* returns to all of them. A comment starts with *#*.

A bad line is reported, and the rest loads. An address with two different GIDs
in one partition is reported and left out.

# ROUTE DUMP

The file that OpenSM's dump_pr plug-in writes. Only the rows of this node's
ports are kept. They age from the time the file was written, under
*paths.max_age*. Rows that are invalid or contradict others are reported and
left out. A port takes none if the file is older than the last change that the
daemon saw on the fabric, if its LID is no longer the file's, or if it has more
than one P_Key.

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
	ibacm's options and addresses, read if present. *resolve-cli migrate*
	prints their equivalent in YAML.

# SEE ALSO

*ibresolved*(8), *resolve-cli*(1)
