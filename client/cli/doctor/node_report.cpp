// SPDX-License-Identifier: MIT
// Gathers what the doctor's checks look at.
#include "checks.hpp"
#include "devices.hpp"

#include <infiniband/umad.h>

namespace ibr::cli {
namespace {

// Only the daemon knows its settings, and only root can find out that a port has no QP1.
std::optional<SkippedPort::Reason> daemons_reason_to_skip(const NodeReport& node,
                                                          const std::string& name)
{
    if (!node.daemon || !node.daemon->skipped_ports)
        return std::nullopt;
    for (const control::SkippedPortStatus& port : *node.daemon->skipped_ports)
        for (const auto reason : {SkippedPort::Reason::excluded, SkippedPort::Reason::no_qp1})
            if (port.name == name && port.reason == SkippedPort{.reason = reason}.reason_name())
                return reason;
    return std::nullopt;
}

} // namespace

const control::PortStatus* NodeReport::port_status(const std::string& port) const
{
    if (daemon)
        for (const control::PortStatus& status : daemon->ports)
            if (status.name == port)
                return &status;
    return nullptr;
}

NodeReport read_node(const Options& options)
{
    NodeReport report;
    try {
        const auto status = call(options, control::StatusCommand{});
        report.daemon = status.value;
        report.daemon_json = status.original;
    } catch (const Failure& failure) {
        // The checks would take the daemon for absent, and give the wrong advice.
        if (failure.code() == bad_reply_code)
            throw;
        report.daemon_problem = failure.what();
    }
    const auto skip = [&](const std::string& name, std::optional<SkippedPort::Reason> reason = {}) {
        if (!reason)
            reason = daemons_reason_to_skip(report, name);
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
