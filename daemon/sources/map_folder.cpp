// SPDX-License-Identifier: MIT
// Starts each reading of the map's folder, and takes its result.
#include "map_folder.hpp"

namespace ibr {

void MapFolder::configure(const config::MapSettings& settings)
{
    // A lease must not outlast the key that vouched for it.
    const bool keeps_keys = std::ranges::all_of(settings_.public_keys, [&](const auto& key) {
        return std::ranges::count(settings.public_keys, key) > 0;
    });
    if (!keeps_keys || settings.folder != settings_.folder) {
        reading_.abandon();
        maps_ = {};
        resolver_.turn_map_off();
    }
    settings_ = settings;
    read();
}

void MapFolder::read()
{
    if (settings_.public_keys.empty())
        return;
    timer_.set_after(settings_.interval / 3);
    if (reading_.is_running())
        return;
    std::vector<PortInfo> ports;
    for (const auto& [id, port] : resolver_.ports())
        ports.push_back(port.info());
    if (!ports.empty())
        reading_.start([settings = settings_, ports,
                        maps = maps_] { return read_map_folder(settings, ports, maps); },
                       [this](MapReading reading) { offer(std::move(reading)); });
}

void MapFolder::offer(MapReading reading)
{
    maps_ = std::move(reading.maps);
    resolver_.set_wall_clock_lead(wall_clock_lead());
    for (const auto& [guid, offer] : reading.offers)
        resolver_.offer_map(guid, offer);
}

} // namespace ibr
