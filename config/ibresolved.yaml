# SPDX-License-Identifier: MIT
# /etc/rdma/ibresolved.yaml: see ibresolved.yaml(5). No setting is required.
#
# Each key is shown with its default; remove the '#' before it to change it. A dotted key means
# the same as a nested one, so `paths.max_age: 10m` is `paths: {max_age: 10m}`.
# Durations need a unit: ms, s, m, h or d. A relative file name starts from this file's folder.
# Check the result with `ibresolved --check-config`.

# The folder in which the daemon creates its sockets, and the files that hold the numbers of its TCP
# ports. librdmacm looks only in /run.
#server.runtime_dir: /run

# Whether the daemon listens on TCP as well as on its Unix sockets, and where. It does not
# authenticate clients. librdmacm gets server.port plus one, on 127.0.0.1. With 0, the daemon picks
# two free TCP ports.
#server.tcp: true
#server.listen: 127.0.0.1
#server.port: 6125

# Whether stock librdmacm (without libibresolve-preload.so) can find the daemon. With false, the
# daemon does not create ibacm.port and ibacm.sock. Programs then ask the kernel, and the kernel
# asks the daemon, so their calls return what they would with no daemon. Start with false: with
# true, some libfabric programs fail, and stopping the daemon can kill programs with SIGPIPE.
#server.librdmacm: true

# The most connections that the daemon serves at once.
#server.max_clients: 16384

# The daemon answers every request within this time, with a failure if it has no path yet.
#server.timeout: 4s

# The file in which the daemon writes its process ID. systemd does not need one.
#server.pid_file: ""

# With true, the daemon answers stock librdmacm only when the kernel would get the same path, and
# never keeps it waiting for long. With false, librdmacm is answered as ibacm would answer it, and
# may get the wrong SL or P_Key.
#librdmacm.strict: true

# How long stock librdmacm waits for a path that is not cached. route_wait applies if the request
# could come from rdma_resolve_route, and addrinfo_wait applies otherwise. After that time librdmacm
# asks the kernel, and the daemon continues the lookup.
#librdmacm.route_wait: 20ms
#librdmacm.addrinfo_wait: 500ms

# Shell patterns for devices or ports that the daemon does not use, such as [mlx5_2, "mlx4_*:2"].
#ports.exclude: []

# Names and IP addresses for this node's ports, in place of those in ibacm_addr.cfg. For example:
#
#   endpoints:
#     - {device: mlx5_0, port: 1, pkey: default, addresses: [node1, 192.0.2.1]}
#     - {device: mlx5_0, port: 1, pkey: 0x8001, addresses: [node1-storage]}
#
#endpoints: []

# The daemon's own hosts file, of `address GID` lines. It is not /etc/hosts.
#addresses.hosts_file: ""

# How long the daemon keeps the GID that it has learned for an address, and how long it remembers
# that it could not resolve an address.
#addresses.max_age: 10m
#addresses.failure_age: 5s

# Whether the daemon takes GIDs from the kernel's IPoIB neighbour table. This needs nothing to run
# on the peer.
#addresses.neighbours: true

# Whether the daemon turns host names into IP addresses with the system's resolver (/etc/hosts,
# DNS).
#addresses.system_resolver: true

# How long the daemon keeps a path from the SA. A path that is in use is refreshed before this time
# is up.
#paths.max_age: 10m

# How long the daemon remembers that it could not find a path.
#paths.failure_age: 5s

# While the SA does not respond, the daemon may serve a path for this long past paths.max_age. It
# never does so while the SA responds.
#paths.serve_stale: 5m

# The most paths that the daemon caches for each port.
#paths.capacity: 131072

# Whether the daemon puts the service ID in its queries, and caches a separate path for each service
# ID. With auto, it does so if the SA says that QoS is on. The other values are always and never.
#paths.service_id: auto

# Where paths come from: sa or multicast. With multicast, the daemon builds a path from a multicast
# group that both ends have joined, without asking the SA. This is ibacm's `route_prot acm`.
#paths.source: sa

# Where the path from a port to itself comes from: local or sa.
#paths.loopback: local

# A route dump, which is a file of path records from OpenSM. With it, the daemon fills its cache in
# advance. Its paths expire like any others.
#paths.route_file: ""

# The longest that the daemon waits for the SA in one attempt, and the number of attempts after the
# first. The daemon sends a query again only if it seems to be lost, because the SA has answered a
# later query. Otherwise it spends the attempt waiting.
#sa.timeout: 2s
#sa.retries: 2

# The most queries that one port has in flight to the SA. The daemon adapts the actual number, up to
# this limit.
#sa.max_window: 64

# Whether the daemon subscribes to the SA's notices of ports that come and go. This can crash
# OpenSM. The crash happens if about 45 subscribed ports are lost at once, as when a rack loses
# power. To prevent it, run OpenSM with OSM_UMAD_MAX_PENDING=100000 or more in its environment.
#sa.notices: false

# Whether the daemon may replace a burst of single queries with one bulk query (an SA GetTable).
#sa.bulk: true

# Whether the daemon uses ibacm's multicast protocol to ask peers for their addresses, and to answer
# them. The MTU (bytes) and the rate (Gb/s) are part of the group's name, so they must be the same
# on every node.
#multicast.enabled: true
#multicast.min_mtu: 2048
#multicast.min_rate: 10

# The fabric map lets the daemon answer without asking the SA, and tells it of changes in seconds.
# It needs a publisher beside the subnet manager; see ibresolved-map(8). The fetcher downloads it
# from these URLs. List one for each SM host of each subnet.
#map.urls: []

# The public keys that a map may be signed with. Without one, the daemon uses no map.
#map.public_keys: []

# The folder in which the fetcher puts the map, and from which the daemon reads it.
#map.folder: /run/ibresolved-map

# How often the fetcher asks for a new lease. The daemon reads the folder three times as often.
#map.interval: 3s

# Whether the daemon answers the kernel's path queries (IPoIB, SRP, iSER, NVMe-oF, NFS, Lustre).
#kernel.enabled: true

# Whether the daemon publishes its answers in the shared table. That is shared memory, which
# libibresolve reads without a system call.
#shared_table.enabled: true

# The least severe messages that are logged: error, warning, info or debug.
#log.level: info

# A file to log to, in place of the journal or stderr.
#log.file: ""
