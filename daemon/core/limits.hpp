// SPDX-License-Identifier: MIT
// The core's limits that are not settings. docs/limits.md lists them for administrators.
#pragma once

#include <cstddef>

namespace ibr::limits {

// The front ends stop reading from their clients well below this.
inline constexpr size_t requests = 65'536;

inline constexpr size_t prefetches = 8'192;
// This is an eighth of a full subnet, so one client's prefetches can lead to a bulk query.
inline constexpr size_t prefetches_per_owner = 6'144;
inline constexpr size_t refreshes = 8'192;

// Each cache keeps failures apart from answers, so that a flood of failures evicts no answer.
inline constexpr size_t failures = 16'384;

inline constexpr size_t addresses = 65'536;
// Each unanswered lookup holds an entry of the kernel's neighbour table, which has 1,024 by
// default.
inline constexpr size_t address_lookups = 256;

inline constexpr size_t names = 65'536;
inline constexpr size_t name_lookups = 16;
// Eight rails in three partitions, by IPv4 and IPv6, and some to spare.
inline constexpr size_t addresses_per_name = 64;

inline constexpr unsigned peer_answers_per_second = 10'000;

// How many entries one turn may take from a bulk reply or the route file, or free. That takes about
// a millisecond.
inline constexpr size_t entries_per_turn = 1'024;

} // namespace ibr::limits
