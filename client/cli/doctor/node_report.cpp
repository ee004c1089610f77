// SPDX-License-Identifier: MIT
// Gathers what the doctor's checks look at.
#include "checks.hpp"
#include "devices.hpp"

#include <infiniband/umad.h>

namespace ibr::cli {
namespace {

// Only the daemon knows its settings, and only root can find out that a port has no QP1.
std::optional<SkippedPort::Reason> daemons_reason_to_skip(const Json& status,
                                                          const std::string& name)
{
    if (!status.contains("skipped_ports"))
        return std::nullopt;
    for (const Json& port : status.at("skipped_ports"))
        for (const auto reason : {SkippedPort::Reason::excluded, SkippedPort::Reason::no_qp1})
            if (text(port, "name") == name &&
                text(port, "reason") == SkippedPort{.reason = reason}.reason_name())
                return reason;
    return std::nullopt;
}

} // namespace

Json NodeReport::daemons_view(const std::string& port) const
{
    if (!daemon.is_null())
        for (const Json& view : daemon.at("ports"))
            if (text(view, "name") == port)
                return view;
    return {};
}

NodeReport read_node(const Options& options)
{
    NodeReport report;
    try {
        Options plain = options;
        plain.destinations.clear();
        report.daemon = call(plain, "status");
    } catch (const Failure& failure) {
        report.daemon_problem = failure.what();
    }
    const auto skip = [&](const std::string& name, std::optional<SkippedPort::Reason> reason = {}) {
        if (!reason)
            reason = daemons_reason_to_skip(report.daemon, name);
        if (reason)
            report.skipped.push_back({name, *reason});
        return reason.has_value();
    };

    umad_init();
    for (const node::Device& device : node::list_devices()) {
        if (device.is_omni_path ? skip(printable(device.name), SkippedPort::Reason::omni_path)
                                : skip(printable(device.name)))
            continue;
        node::AdapterReading reading = node::read_adapter(device.name, nullptr);
        std::erase_if(reading.ports, [&](const PortInfo& port) { return skip(port.name()); });
        std::ranges::copy(reading.skipped, std::back_inserter(report.skipped));
        report.adapters.emplace(device.name, std::move(reading));
    }
    return report;
}

} // namespace ibr::cli
