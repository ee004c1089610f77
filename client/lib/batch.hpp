// SPDX-License-Identifier: MIT
#pragma once

#include "client.hpp"

namespace ibr::client {

// See ibresolve_batch().
int resolve_batch(Client& client, std::span<const ibresolve_request> requests,
                  std::span<ibresolve_result> results, ibresolve_progress_fn progress,
                  void* context);

} // namespace ibr::client
