// SPDX-License-Identifier: MIT
// Turns the fields of an `explain` command into a request, a time limit and local ports.
#include "explain_request.hpp"

namespace ibr::control {
namespace {

// This is resolve-cli's.
constexpr uint32_t default_timeout_ms = 10'000;

void set_end(const End& end, std::optional<Address>& address, Gid& gid, Lid& lid)
{
    if (const auto* named = std::get_if<Address>(&end))
        address = *named;
    else if (const auto* by_gid = std::get_if<Gid>(&end))
        gid = *by_gid;
    else if (const auto* by_lid = std::get_if<Lid>(&end))
        lid = *by_lid;
}

} // namespace

Request request_for(const ExplainCommand& command, Owner owner)
{
    Request request{.mode = command.no_cache.value_or(false) ? Request::Mode::query_sa
                                                             : Request::Mode::normal,
                    .trace = true,
                    .owner = owner};
    set_end(command.source.value_or(End{}), request.source, request.hint.sgid, request.hint.slid);
    set_end(command.destination, request.destination, request.hint.dgid, request.hint.dlid);
    request.hint.pkey = command.pkey.value_or(Partition{}).pkey;
    request.hint.service_id = static_cast<uint64_t>(command.service_id.value_or(ServiceId{}));
    return request;
}

Duration time_allowed(const ExplainCommand& command)
{
    return std::chrono::milliseconds(command.timeout_ms.value_or(default_timeout_ms)) * 4 / 5;
}

bool is_own(const Resolver& resolver, const Port& port, const End& end)
{
    if (const auto* gid = std::get_if<Gid>(&end))
        return port.info().find_source(*gid).has_value();
    if (const auto* lid = std::get_if<Lid>(&end))
        return port.info().owns(*lid);
    return std::ranges::any_of(
        resolver.endpoints().owners(std::get<Address>(end)),
        [&](const OwnAddress& own) { return own.endpoint.port == port.id(); });
}

} // namespace ibr::control
