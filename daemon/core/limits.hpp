// SPDX-License-Identifier: MIT
// The caps of the core that are not settings. docs/limits.md lists them for administrators.
#pragma once

#include <cstddef>

namespace ibr::limits {

// The front ends hold clients well below this.
inline constexpr size_t requests = 65'536;

inline constexpr size_t prefetches = 8'192;
// Above the bulk threshold of a full subnet, so that one client's prefetches can earn a table.
inline constexpr size_t prefetches_per_owner = 6'144;
inline constexpr size_t refreshes = 8'192;

// Each cache keeps failures apart, so that a flood of them evicts no answer.
inline constexpr size_t failures = 16'384;

inline constexpr size_t addresses = 65'536;
// Every unanswered one holds an entry of the kernel's neighbour table, of 1,024 by default.
inline constexpr size_t address_lookups = 256;

inline constexpr size_t names = 65'536;
inline constexpr size_t name_lookups = 16;
inline constexpr size_t addresses_per_name = 8;

inline constexpr unsigned peer_answers_per_second = 10'000;

} // namespace ibr::limits
