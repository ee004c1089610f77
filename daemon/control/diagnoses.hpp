// SPDX-License-Identifier: MIT
// What each failure that `explain` finds most likely means, and what to check.
#pragma once

#include "control/explain_schema.hpp"
#include "requests/request.hpp"

namespace ibr::control {

Diagnosis diagnose(Cause cause);
// The SA says "no records" for an absent port and for a forbidden path alike, so `explain` asks
// again without a P_Key. This reads the second answer.
Diagnosis diagnose_no_path(uint16_t partition, const Outcome& in_any_partition);
// The path is in another partition than the one that was asked for.
Diagnosis diagnose_partition(uint16_t partition, const Path& path);
Diagnosis diagnose_foreign_source(const End& source, const End& destination);
Diagnosis diagnose_changed_path();

// These are for --from. The role is "host" or "destination", and the paths start at this node.
Diagnosis diagnose_unknown(std::string_view role, const End& end);
Diagnosis diagnose_absent(std::string_view role, const std::string& who, bool may_be_hidden);
Diagnosis diagnose_isolated(const Path& to_host, const Path& to_destination);
Diagnosis diagnose_foreign_asker(const End& source);
Diagnosis diagnose_service_id();

// Adds a check if an address that was not found may be a GID without its prefix.
void suggest_gid(Diagnosis& diagnosis, const End& end);

// As it is written on the command line.
std::string end_text(const End& end);

} // namespace ibr::control
