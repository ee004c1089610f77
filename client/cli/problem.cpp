// SPDX-License-Identifier: MIT
// Takes the words from the cause that ibresolved gives, or else from ACM's status.
#include "problem.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

namespace ibr::cli {
namespace {

struct CauseWords {
    uint32_t cause;
    const char* name;
    const char* message;
};

constexpr std::array<CauseWords, 12> cause_words{{
    {IBRESOLVE_CAUSE_NO_PORT, "no_port", "This node has no InfiniBand port"},
    {IBRESOLVE_CAUSE_PORT_DOWN, "port_down", "The local port is not active"},
    {IBRESOLVE_CAUSE_NO_SOURCE, "no_source",
     "No local InfiniBand port has the source address, or an IP route there"},
    {IBRESOLVE_CAUSE_NO_PARTITION, "no_partition", "The local port is not in that partition"},
    {IBRESOLVE_CAUSE_UNKNOWN_ADDRESS, "unknown_address",
     "Unknown name or address, or the host is down"},
    {IBRESOLVE_CAUSE_NO_PATH, "no_path", "The SA has no path to the destination"},
    {IBRESOLVE_CAUSE_NOT_CACHED, "not_cached", "Not cached yet"},
    {IBRESOLVE_CAUSE_SA_DOWN, "sa_down", "The SA does not answer; the subnet manager may be down"},
    {IBRESOLVE_CAUSE_SA_TIMEOUT, "sa_timeout", "The SA answers other queries, but not this one"},
    {IBRESOLVE_CAUSE_SA_REFUSED, "sa_refused", "The SA refused the query"},
    {IBRESOLVE_CAUSE_DEADLINE, "deadline",
     "The lookup needs longer than the daemon's server.timeout"},
    {IBRESOLVE_CAUSE_OVERLOADED, "overloaded", "The daemon has too many requests waiting"},
}};

Problem problem_by_status(const ibresolve_request& request, const ibresolve_result& result)
{
    const char* message = ibresolve_strerror(result.error);
    switch (result.error) {
    case ENODATA:
        if ((request.flags & IBRESOLVE_NODELAY) != 0)
            return Problem{"no_data", "Not cached yet, or no path to the destination"};
        return Problem{"no_data", message};
    case ETIMEDOUT: // ACM has one status for both
        return Problem{timed_out_code, "Unknown address, or no answer from the SA"};
    case EADDRNOTAVAIL:
        return Problem{"bad_source", "No active local port has that source address or P_Key"};
    case EDESTADDRREQ:
        return Problem{"bad_destination", message};
    case ENETDOWN:
        return Problem{"not_connected", message};
    case ENOBUFS:
        return Problem{"overloaded", message};
    default:
        return Problem{"invalid", message};
    }
}

} // namespace

std::optional<Problem> problem_of(const ibresolve_request& request, const ibresolve_result& result)
{
    if (result.error == 0)
        return std::nullopt;
    Problem problem = problem_by_status(request, result);
    if (const auto* words = std::ranges::find(cause_words, result.cause, &CauseWords::cause);
        words != cause_words.end()) {
        problem.message = words->message;
        problem.cause = words->name;
    }
    return problem;
}

} // namespace ibr::cli
