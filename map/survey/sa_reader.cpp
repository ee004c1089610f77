// SPDX-License-Identifier: MIT
// Sends each kind of question, and turns a bad reply into an SaFailure.
#include "sa_reader.hpp"

#include <fmt/format.h>

namespace ibr::fabric {
namespace {

constexpr std::chrono::seconds small_query_timeout{2};
constexpr std::chrono::seconds large_query_timeout{15};

void check_status(const sa::Reply& reply, std::string_view what)
{
    if (reply.status == sa::Status::busy)
        throw SaFailure("the SA is busy");
    if (reply.status == sa::Status::refused)
        throw SaFailure(fmt::format("the SA refuses to give {}", what));
}

} // namespace

SaReader::SaReader(const PortInfo& port, SaCost& cost)
    : probe_(port, small_query_timeout), cost_(cost)
{
}

template <typename Query>
std::optional<node::SaProbe::Answer> SaReader::ask_once(const Query& query,
                                                        std::chrono::seconds timeout)
{
    const auto start = std::chrono::steady_clock::now();
    std::optional<node::SaProbe::Answer> answer = probe_.ask_once(query, timeout);
    ++cost_.queries;
    cost_.wait += std::chrono::steady_clock::now() - start;
    return answer;
}

// A large query is never repeated, because the SA may still be working on the first copy.
template <typename Query>
node::SaProbe::Answer SaReader::ask(const Query& query, bool is_large, std::string_view what)
{
    auto answer = ask_once(query, is_large ? large_query_timeout : small_query_timeout);
    if (!answer && !is_large)
        answer = ask_once(query, small_query_timeout);
    if (!answer)
        throw SaFailure("the SA does not answer");
    check_status(answer->reply, what);
    return std::move(*answer);
}

Bytes SaReader::table(const sa::GetRecords& query)
{
    const bool is_of_one_lid = (query.components & only_of({}).components) != 0;
    return ask(query, !is_of_one_lid, fmt::format("its records of kind {:#x}", query.attribute))
        .mad;
}

std::optional<std::vector<ForwardingRecord>> SaReader::try_forwarding(Lid lid)
{
    sa::GetRecords query = only_of(lid);
    query.attribute = ForwardingRecord::attribute;
    const auto answer = ask_once(query, small_query_timeout);
    if (!answer)
        return std::nullopt;
    check_status(answer->reply, "a forwarding table");
    return decode_records<ForwardingRecord>(answer->mad);
}

std::optional<Path> SaReader::path(const PathQuery& query)
{
    const sa::Reply reply = ask(sa::Query{sa::GetPath{query}}, false, "a path").reply;
    const auto* paths = std::get_if<std::vector<Path>>(&reply.body);
    return paths && paths->size() == 1 ? std::optional(paths->front()) : std::nullopt;
}

std::vector<Path> SaReader::row(const PathQuery& query)
{
    sa::Reply reply = ask(sa::Query{sa::GetBulkPaths{query}}, true, "a table of paths").reply;
    auto* paths = std::get_if<std::vector<Path>>(&reply.body);
    return paths ? std::move(*paths) : std::vector<Path>{};
}

bool SaReader::has_qos()
{
    const sa::Reply reply = ask(sa::Query{sa::GetClassPortInfo{}}, false, "its capabilities").reply;
    const auto* info = std::get_if<sa::ClassPortInfo>(&reply.body);
    if (!info)
        throw SaFailure("the SA does not say whether QoS is on");
    return info->supports_qos;
}

SmInfoRecord SaReader::master()
{
    for (const SmInfoRecord& sm : records<SmInfoRecord>(only_of(port().sm_lid)))
        if (sm.is_master)
            return sm;
    throw SaFailure("the SA knows no master SM at its own LID");
}

bool SaReader::accepts_key(uint64_t key)
{
    sa::GetRecords query = only_of(port().lid);
    query.attribute = PkeyTableRecord::attribute;
    query.key = key;
    // The SA is also silent while the SM routes. So silence means a wrong key only if the SA
    // answers another query both before and after it.
    for (int attempts = 2; attempts > 0; --attempts) {
        if (const auto answer = ask_once(query, small_query_timeout)) {
            if (answer->reply.status == sa::Status::busy)
                throw SaFailure("the SA is busy");
            return answer->reply.status == sa::Status::success;
        }
        master();
    }
    return false;
}

} // namespace ibr::fabric
