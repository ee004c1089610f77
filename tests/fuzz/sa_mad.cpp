// SPDX-License-Identifier: MIT
#include "require.hpp"
#include "sa_codec.hpp"

using namespace ibr;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    const auto decoded = sa::decode({data, size});
    // Or two nodes could acknowledge each other for ever.
    if (const auto* report = std::get_if<sa::Report>(&decoded))
        require(std::holds_alternative<std::monostate>(sa::decode(report->acknowledgement)));

    const auto* reply = std::get_if<sa::Reply>(&decoded);
    if (const auto* paths = reply ? std::get_if<std::vector<Path>>(&reply->body) : nullptr) {
        require(reply->status == sa::Status::success);
        require(paths->size() * sizeof(ibv_path_record) <= size);
        for (const Path& path : *paths)
            require(Path::from_wire(path.to_wire()) == path);
    }
    return 0;
}
