// SPDX-License-Identifier: MIT
// Reads the map's folder once, and finds each local port's lease and map in it.
#pragma once

#include "config.hpp"
#include "paths/map_offer.hpp"
#include "port_info.hpp"

namespace ibr {

// The maps that an earlier reading has decoded, as views for these local ports.
struct DecodedMaps {
    using Views = std::map<Guid, std::shared_ptr<const fabric::MapView>>;

    std::vector<Guid> sources;
    std::map<fabric::Hash, Views> by_hash;
};

struct MapReading {
    std::map<Guid, MapOffer> offers;
    DecodedMaps maps;
};

// It may block, may run on any thread, and does not throw. Nothing in the folder is trusted,
// because an unprivileged fetcher has put it there.
MapReading read_map_folder(const config::MapSettings& settings, const std::vector<PortInfo>& ports,
                           const DecodedMaps& earlier);

} // namespace ibr
