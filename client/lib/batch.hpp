// SPDX-License-Identifier: MIT
// The work behind ibresolve_batch().
#pragma once

#include "client.hpp"

namespace ibr::client {

int resolve_batch(Client& client, std::span<const ibresolve_request> requests,
                  std::span<ibresolve_result> results, ibresolve_progress_fn progress,
                  void* context);

} // namespace ibr::client
