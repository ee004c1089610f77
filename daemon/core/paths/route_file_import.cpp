// SPDX-License-Identifier: MIT
// Decides whether the route dump still describes the port, and turns its rows into paths.
#include "paths/route_file_import.hpp"

#include "text.hpp"

#include <fmt/format.h>

namespace ibr {
namespace {

bool is_in_use(Pkey pkey)
{
    return static_cast<bool>(pkey);
}

} // namespace

const char* RouteFileImport::reason_to_refuse() const
{
    if (!port_.active || seed_.lid != port_.lid)
        return "this port had another LID when it was written";
    if (port_.needs_grh)
        return "this port needs a GRH, and the file has no hop limits";
    if (written_ < cache_.invalidated_at())
        return "this port has come up or changed since it was written";
    if (std::ranges::count_if(port_.pkeys, is_in_use) != 1)
        return "it does not say which of this port's partitions its rows are for";
    if (written_ < context_.now - context_.policy.paths.max_age)
        return "it is older than paths.max_age";
    return nullptr;
}

// The port may change between two turns, so each turn checks it again.
bool RouteFileImport::step()
{
    if (const char* reason = reason_to_refuse()) {
        const char* part = next_row_ == 0 ? "" : "the rest of ";
        context_.out.events.push_back(
            {LogLevel::warning, port_.name(),
             fmt::format("not using {}the route file: {}", part, reason)});
        return true;
    }
    for (; next_row_ < seed_.rows.size(); ++next_row_) {
        if (context_.budget.spend(2) == 0)
            return false;
        store(seed_.rows[next_row_]);
    }
    context_.out.events.push_back(
        {LogLevel::info, port_.name(),
         fmt::format("took {} from the route file", count_text(stored_, "path"))});
    return true;
}

// A row answers two queries: one by GID and one by LID.
void RouteFileImport::store(const RouteSeed::Row& row)
{
    const bool is_loopback = port_.owns(row.lid);
    const Path path{
        .dgid = {port_.gid().prefix, row.guid},
        .sgid = port_.gid(),
        .dlid = row.lid,
        .slid = port_.lid,
        .reversible = true,
        .pkey = *std::ranges::find_if(port_.pkeys, is_in_use),
        .sl = row.sl,
        .mtu = with_selector(Selector::exactly, row.mtu),
        .rate = with_selector(Selector::exactly, row.rate),
        .lifetime = with_selector(Selector::exactly, is_loopback ? 0 : port_.subnet_timeout),
    };
    const PathQuery by_lid{
        {.sgid = path.sgid, .dlid = path.dlid, .reversible = true, .pkey = path.pkey}};
    const PathQuery by_gid{
        {.dgid = path.dgid, .sgid = path.sgid, .reversible = true, .pkey = path.pkey}};
    cache_.store_if_missing(by_lid, path, Origin::route_file, written_);
    if (cache_.store_if_missing(by_gid, path, Origin::route_file, written_))
        ++stored_;
}

} // namespace ibr
