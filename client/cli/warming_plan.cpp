// SPDX-License-Identifier: MIT
// Asks the daemon for each host's rails, and keeps those that the command line allows.
#include "warming_plan.hpp"

#include "control_client.hpp"
#include "terminal.hpp"

namespace ibr::cli {

WarmingPlan::WarmingPlan(const Options& options, Library& library,
                         const std::deque<std::string>& hosts)
    : wanted_(library.hint() ? Path::from_wire(*library.hint()) : Path{}),
      has_address_(hosts.size())
{
    // A source picks one endpoint, and the daemon behind --server has no control socket here.
    if (options.source.empty() && options.server.empty() && library.endpoints().size() > 1) {
        std::map<control::End, size_t> names;
        for (size_t host = 0; host < hosts.size(); ++host)
            if (const control::End end = control::parse_end(hosts[host]).value();
                control::is_name(end))
                names.emplace(end, host);
        add_rails(options, names);
    }
    for (size_t host = 0; host < hosts.size(); ++host) {
        if (!has_address_[host]) {
            targets_.push_back({hosts[host]});
            purposes_.push_back({host, &any_rail_});
        }
    }
}

void WarmingPlan::add_rails(const Options& options, const std::map<control::End, size_t>& hosts)
try {
    std::vector<control::End> names;
    names.reserve(hosts.size());
    for (const auto& [name, host] : hosts)
        names.push_back(name);
    for (const std::vector<control::End>& part : divide_among_requests(names))
        call(options, control::RailsCommand{{part}},
             [&](const ItemOf<control::RailsCommand>& item) {
                 const auto* rail = std::get_if<control::RailItem>(&item.value);
                 if (rail && std::holds_alternative<Address>(rail->address) &&
                     hosts.contains(rail->destination))
                     add(hosts.at(rail->destination), *rail);
             });
} catch (const Failure& failure) {
    // ibacm and release 0.1.0 end up here, and can still warm one path to each host.
    if (!options.quiet)
        complain(fmt::format("warning: cannot list the hosts' rails, so only one is warmed: {}",
                             failure.what()));
}

void WarmingPlan::add(size_t host, const control::RailItem& rail)
{
    // A line of the hosts file for the partition that was asked for needs no lookup of its own.
    if ((wanted_.sgid && wanted_.sgid != rail.sgid) ||
        (wanted_.pkey &&
         (wanted_.pkey.partition() != rail.pkey.partition() || control::is_name(rail.address))))
        return;
    Path hint = wanted_;
    hint.sgid = rail.sgid;
    hint.pkey = rail.pkey;
    const auto& [name, record] = *hints_.try_emplace({rail.port, rail.pkey}, hint.to_wire()).first;
    targets_.push_back({to_string(std::get<Address>(rail.address)), &record});
    purposes_.push_back({host, &name});
    if (!control::is_name(rail.address))
        has_address_[host] = true;
}

} // namespace ibr::cli
