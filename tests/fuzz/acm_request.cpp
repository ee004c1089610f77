// SPDX-License-Identifier: MIT
#include "acm_codec.hpp"
#include "require.hpp"

using namespace ibr;

namespace {

// A stock client reads the reply in one piece, by the length in its header.
void check_reply(const Bytes& reply, const acm::Header& request)
{
    require(acm::request_length(reply) == reply.size());
    require(read_wire<acm::Header>(reply).tid == request.tid);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    for (ByteView stream(data, size);;) {
        const auto length = acm::request_length(stream);
        if (!length || *length > stream.size())
            return 0;
        const ByteView message = stream.first(*length);
        stream = stream.subspan(*length);

        const acm::Request request = acm::decode(message);
        Bytes reply;
        acm::append_refusal(reply, message, acm::Status::invalid);
        check_reply(reply, request.header);

        const auto* resolve = std::get_if<acm::Resolve>(&request.body);
        if (!resolve)
            continue;
        require(resolve->destination || resolve->hint);
        reply.clear();
        acm::append_path(reply, request.header, *resolve, {}, resolve->destination);
        check_reply(reply, request.header);
        reply.clear();
        acm::append_failure(reply, request.header, *resolve, acm::Status::no_data,
                            acm::FailureCause::no_path);
        check_reply(reply, request.header);
    }
}
