# SPDX-License-Identifier: MIT
# /etc/rdma/ibresolved.yaml: see ibresolved.yaml(5). No setting is required.
#
# Each key is shown with its default; remove the '#' before it to change it. A dotted key means
# the same as a nested one, so `paths.max_age: 10m` is `paths: {max_age: 10m}`.
# Durations need a unit: ms, s, m, h or d. A relative path is relative to this file.
# Check the result with `ibresolved --check-config`.

# The folder for the sockets and port files. librdmacm looks in /run alone.
#server.runtime_dir: /run

# Listen on TCP as well as on the Unix sockets. Clients are not authenticated. librdmacm gets the
# port after this one, on 127.0.0.1. Port 0 picks two free ones.
#server.tcp: true
#server.listen: 127.0.0.1
#server.port: 6125

# Publish ibacm.port and ibacm.sock, by which librdmacm finds the daemon. With false, programs ask
# the kernel and the kernel asks the daemon, which no program can notice.
#server.librdmacm: true

# Connections served at once.
#server.max_clients: 16384

# Every request is answered within this time, if only with a failure.
#server.timeout: 4s

# Where to write the process ID. systemd needs none.
#server.pid_file: ""

# Answer stock librdmacm only where the kernel would get the same path, and never hold it for long.
# With false it is answered like ib_acme, as ibacm would, and may get the wrong SL or P_Key.
#librdmacm.strict: true

# How long stock librdmacm waits for a path that is not cached: if the request could come from
# rdma_resolve_route, and otherwise. It then asks the kernel, and the lookup goes on.
#librdmacm.route_wait: 20ms
#librdmacm.addrinfo_wait: 500ms

# Devices or ports to leave alone, as shell patterns. For example: [mlx5_2, "mlx4_*:2"]
#ports.exclude: []

# Names and IP addresses for this node's ports, in place of those in ibacm_addr.cfg. For example:
#
#   endpoints:
#     - {device: mlx5_0, port: 1, pkey: default, addresses: [node1, 192.0.2.1]}
#     - {device: mlx5_0, port: 1, pkey: 0x8001, addresses: [node1-storage]}
#
#endpoints: []

# A file of `address GID` lines.
#addresses.hosts_file: ""

# How old a learned address may be, and how long a failure to find one is remembered.
#addresses.max_age: 10m
#addresses.failure_age: 5s

# Take GIDs from the kernel's IPoIB neighbour table, which needs nothing running on the peer.
#addresses.neighbours: true

# Turn host names into IP addresses with the system's resolver (/etc/hosts, DNS).
#addresses.system_resolver: true

# How old an answer from the SA may be. A path in use is refreshed before then.
#paths.max_age: 10m

# How long a failure to find a path is remembered.
#paths.failure_age: 5s

# How long past max_age a path may be served while, and only while, the SA does not respond.
#paths.serve_stale: 5m

# Cache entries for each port.
#paths.capacity: 131072

# Whether paths are asked for and cached by service ID: always, never, or auto, which does so if
# the SA supports QoS.
#paths.service_id: auto

# Where paths come from: sa, or multicast, which builds them from the multicast groups that both
# ends share, without the SA (ibacm's route_prot acm).
#paths.source: sa

# Where the path from a port to itself comes from: local or sa.
#paths.loopback: local

# OpenSM's route dump, to seed the cache. Its paths age like any others.
#paths.route_file: ""

# The longest wait for one attempt, and the further attempts after it. An attempt sends the query
# again only if the SA has answered a later one; otherwise it goes on waiting.
#sa.timeout: 2s
#sa.retries: 2

# The most queries in flight on a port. The window adapts below that.
#sa.max_window: 64

# Subscribe to notices of ports that come and go. OpenSM crashes if about 45 subscribed ports are
# lost at once, unless it runs with OSM_UMAD_MAX_PENDING=100000 or more in its environment.
#sa.notices: false

# Let one GetTable query replace a burst of single ones.
#sa.bulk: true

# Ask and answer by ibacm's multicast protocol. The MTU (bytes) and the rate (Gb/s) are part of the
# group's name, so they must be the same on every node.
#multicast.enabled: true
#multicast.min_mtu: 2048
#multicast.min_rate: 10

# Answer the kernel's path queries (IPoIB, SRP, iSER, NVMe-oF, NFS, Lustre).
#kernel.enabled: true

# Publish answers in shared memory, where libibresolve reads them without a system call.
#shared_table.enabled: true

# error, warning, info or debug.
#log.level: info

# A file to log to, in place of the journal or stderr.
#log.file: ""
