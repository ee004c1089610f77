// SPDX-License-Identifier: MIT
// Whatever a daemon sends, the client stays inside it and accepts no path that it did not ask for.
#include "messages.hpp"
#include "require.hpp"

#include <cstring>

using namespace ibr;
using namespace ibr::client;

namespace {

void check_path(Bytes reply, const PathQuery& query)
{
    ibresolve_result result;
    const int error = parse_path(reply, resolve_request(query), result);
    const ibv_path_record& path = result.route.path;
    require(error == result.error && (error == 0) == (result.acm_status == 0));
    require((error == 0) == (path.dlid != 0));
    require(result.source.type <= IBRESOLVE_ADDR_IPV6 && result.source.u.name[63] == '\0');
    if (error == 0 && query.hint)
        require(path.dlid == query.hint->dlid &&
                path.dgid.global.interface_id == query.hint->dgid.global.interface_id);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    const Bytes received{data, size};
    Bytes reply;
    uint64_t tid = 0;
    require(peek_tid(received, tid) == (size >= sizeof(acm::Header)));
    if (frame_reply(received, acm::Opcode::resolve, sizeof(acm::Message), reply) == 0) {
        const ibv_path_record hint{.dgid = {.raw = {0xfe, 0x80, 0, 0, 0, 0, 0, 0, 9}}, .dlid = 9};
        check_path(reply, {});
        check_path(reply, {.hint = &hint, .flags = IBRESOLVE_QUERY_SA});
    }
    if (frame_reply(received, acm::Opcode::counters, sizeof(acm::Message), reply) == 0) {
        Counters counters;
        is_ibresolved(reply);
        require(parse_counters(reply, counters) != 0 || counters.count <= max_counters);
    }
    if (frame_reply(received, acm::Opcode::endpoint, max_endpoint_reply, reply) == 0) {
        Endpoint endpoint;
        if (parse_endpoint(reply, endpoint) == 0)
            require(endpoint.addresses.data() + endpoint.addresses.size() <= data + size &&
                    std::strlen(endpoint.info.provider) < sizeof(endpoint.info.provider));
    }
    return 0;
}
