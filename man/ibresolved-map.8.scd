ibresolved-map(8)

; SPDX-License-Identifier: MIT

# NAME

ibresolved-map - publish, fetch and check ibresolved's fabric map

# SYNOPSIS

*ibresolved-map* *keygen*|*publish*|*fetch* [_OPTION_]...

*ibresolved-map* *show*|*verify* [_OPTION_]... [_PATH_]

# DESCRIPTION

The fabric map is one small file that describes every path in a subnet. With it,
*ibresolved*(8) answers lookups without asking the subnet administrator (SA),
and learns within seconds of changes that the SA does not announce. The map is
optional.

The publisher runs beside each OpenSM, and writes into a folder. Any web server,
proxy or shared file system carries that folder to the nodes. There, the fetcher
copies it for the daemon.

A lease is a small signed file that names the map, and says when the SA last
agreed with it. A node uses the map only until the lease lapses, and then asks
the SA again. The clocks of the SM hosts and the nodes must therefore agree.

# SETUP

On one SM host, make a key. Copy _/etc/rdma/ibresolved-map.key_ to the other SM
hosts, and keep its mode of 0600.

	ibresolved-map keygen

On each SM host, start the publisher and serve its folder. The example
_nginx-map.conf_, in _share/doc/ibresolved/examples_, serves it on port 8125.

	systemctl enable --now ibresolved-map-publish

On each node, add the URLs and the public key that *keygen* printed to
_/etc/rdma/ibresolved.yaml_. Then run *systemctl reload ibresolved*.

```
map:
  urls: [http://sm1:8125, http://sm2:8125]
  public_keys: [ed25519:...]
```

# COMMANDS

Every command takes *-h* or *--help*. *-V* or *--version* shows the version.

## keygen

Make a private key, and print its public key. A key that exists is kept, so this
also prints the public key again.

*-k*, *--key* _FILE_ (/etc/rdma/ibresolved-map.key)
	The private key.

## publish

Publish the map and renew its lease, for as long as this host's SM is the
master. On a standby, wait.

The publisher reads OpenSM's command line, options and QoS policy. It
understands the routing engines minhop, updn, dnup, ftree and sssp, and QoS rules
that name no ports. With anything else, it publishes no paths, and its log and
the lease say why. Nodes then ask the SA, but still learn of changes.

*-k*, *--key* _FILE_ (/etc/rdma/ibresolved-map.key)
	The private key. It is refused if every user may read it.

*-f*, *--folder* _DIR_ (/var/lib/ibresolved-map)
	Where the lease and the map go. Each publisher needs a folder of its own.

*--runtime-folder* _DIR_ (/run/ibresolved-map-publish)
	Where the publisher keeps its lock, and notes which files OpenSM has
	loaded.

*--metrics* _FILE_
	Keep metrics for Prometheus in _FILE_, for node_exporter's textfile
	collector.

*--interval* _TIME_ (1s)
	How often to check the SA and renew the lease.

*--lease* _TIME_ (30s)
	How long a lease lasts. It must be at least three times *--interval*.

*publish* also takes the options under *SM OPTIONS*.

## fetch

Keep this node's copy of the map up to date, by the keys under *map* in
*ibresolved.yaml*(5). Without *map.urls*, wait. *SIGHUP* makes the fetcher read
the settings again. If they cannot be used, the old ones stay in effect.

*-c*, *--config* _FILE_ (/etc/rdma/ibresolved.yaml)
	The daemon's settings.

## show

Print a lease and its map. _PATH_ is a folder, a lease or a map, and is
_/run/ibresolved-map_ by default. The command fails if a file is bad or a lease
has lapsed. Any user may run it.

*--public-key* _KEY_
	Check the lease's signature with _KEY_. This may be repeated.

*--ports*
	List every port.

## verify

Compare every path of a map with the SA's, and fail if one differs. _PATH_ is a
folder, a lease or a map. Without it, *verify* makes a new map, whatever
OpenSM's settings are; run that as root on the master SM's host. The SA's work
grows with the square of the number of ports. If the SA is silent or busy,
*verify* tries the same step up to five times. A change of the fabric during the
run shows as paths that differ.

*--rows* _N_
	Compare only the paths from _N_ random ports.

*--sa-percent* _N_ (25)
	The share of the SA's time to use.

*verify* also takes the options under *SM OPTIONS*.

# SM OPTIONS

*-p*, *--port* _PORT_
	The SM's port, such as mlx5_0:1. This is needed only if several ports of
	this host have a master SM.

*--opensm-config* _FILE_
	Of several OpenSMs, follow the one whose options file is _FILE_.

*--sa-key-file* _FILE_
	Take the SA's key from _FILE_, and not from OpenSM's settings. The file
	holds one number, and is refused if every user may read it.

*--accept-engine* _NAME_, *--accept-option* _NAME_
	Trust this routing engine or this option of OpenSM too. Run *verify* first.
	Both may be repeated. lash, nue, dfsssp and torus-2QoS cannot be accepted,
	because they choose each path's SL.

# SERVICES

_ibresolved-map-publish.service_
	The publisher. It runs as root, has no network, and does not need the
	daemon. It cannot read OpenSM's files in _/tmp_.

_ibresolved-map-publish@PORT.service_
	The publisher of one port, for a host that has SMs on several subnets. Use
	these in place of the unit above. The instance for mlx5_0:1 writes into
	_/var/lib/ibresolved-map/mlx5_0:1_, so its URL ends in _/mlx5_0:1_.

_ibresolved-map-fetch.service_
	The fetcher. It starts, stops and reloads with _ibresolved.service_. The
	packages enable it. It runs as the user ibresolved-map, which must be able
	to read the daemon's settings, ibacm's files and any file URL.

To give the publisher options, run *systemctl edit ibresolved-map-publish*, and
then restart it:

```
[Service]
Environment="OPTIONS=--lease 1m --accept-engine ar_updn"
```

The publisher can write only in its own folders and, for *--metrics*, in
_/var/lib/prometheus/node-exporter_. Add any other folder to *ReadWritePaths=*.
The fetcher needs the same for another *map.folder*. This example publishes into
a folder that exists on a shared file system:

```
[Unit]
RequiresMountsFor=/shared/map/sm1

[Service]
Environment=FOLDER=/shared/map/sm1
ReadWritePaths=/shared/map/sm1
```

# FILES

_/etc/rdma/ibresolved-map.key_
	The private key. Only the SM hosts need it.

_/var/lib/ibresolved-map/_
	The published lease, _current.lease_, and the maps, each named by its hash.
	They hold no secret.

_/run/ibresolved-map/_
	A node's copy, with one lease for each SM.

# ENVIRONMENT

*http_proxy*, *https_proxy*, *no_proxy*
	The fetcher obeys these, as *curl*(1) does.

# EXIT STATUS

*0*
	The command succeeded.

*1*
	A check or the work failed.

*2*
	The command line, the settings or a key is wrong.

# SEE ALSO

*ibresolved*(8), *ibresolved.yaml*(5), *resolve-cli*(1), *opensm*(8)
