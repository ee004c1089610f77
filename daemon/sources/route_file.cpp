// SPDX-License-Identifier: MIT
// Reads the route dump in the background, and hands each port's part to the core.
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
    // The old file may be on a dead server, and its rows are no longer wanted.
    if (path != path_)
        reading_.abandon();
    path_ = std::move(path);
    seeded_.clear();
    seed_new_ports();
}

void RouteFile::seed_new_ports()
{
    if (path_.empty() || reading_.is_running())
        return;
    std::vector<Guid> ports;
    for (const auto& [id, port] : resolver_.ports())
        if (port.info().active && seeded_.insert(port.info().gid().guid).second)
            ports.push_back(port.info().gid().guid);
    if (ports.empty())
        return;

    const auto seed = [this, started = resolver_.now()](const Reading& reading) {
        for (const std::string& warning : reading.warnings)
            log::warning("{}", warning);
        for (const RouteSeed& part : reading.dump.seeds)
            resolver_.seed_paths(part, reading.dump.age + (resolver_.now() - started));
        seed_new_ports();
    };
    if (!reading_.start([path = path_, ports] { return read(path, ports); }, seed))
        log::warning("not using the route file: {} earlier readings of one still hang",
                     LatestJob::max_threads);
}

} // namespace ibr
