// SPDX-License-Identifier: MIT
#include "route_file.hpp"

#include "config.hpp"
#include "log.hpp"

namespace ibr {
namespace {

struct Reading {
    config::RouteDump dump;
    config::Warnings warnings;
};

Reading read(const std::string& path, const std::vector<Guid>& ports)
{
    Reading reading;
    try {
        reading.dump = config::load_routes(path, ports, reading.warnings);
    } catch (const std::exception& error) {
        reading.warnings.emplace_back(error.what());
    }
    return reading;
}

} // namespace

void RouteFile::set_path(std::string path)
{
    path_ = std::move(path);
    seeded_.clear();
    seed_new_ports();
}

void RouteFile::seed_new_ports()
{
    if (path_.empty() || reading_)
        return;
    std::vector<Guid> ports;
    for (const auto& [id, port] : resolver_.ports())
        if (port.info().active && seeded_.insert(port.info().gid().guid).second)
            ports.push_back(port.info().gid().guid);
    if (ports.empty())
        return;

    reading_ = true;
    background_.run([path = path_, ports] { return read(path, ports); },
                    [this, started = resolver_.now()](const Reading& reading) {
                        for (const std::string& warning : reading.warnings)
                            log::warning("{}", warning);
                        for (const RouteSeed& seed : reading.dump.seeds)
                            resolver_.seed_paths(seed,
                                                 reading.dump.age + (resolver_.now() - started));
                        reading_ = false;
                        seed_new_ports();
                    });
}

} // namespace ibr
