// SPDX-License-Identifier: MIT
#include "table_in_memory.hpp"

#include <sys/mman.h>

namespace ibr::scenario {
namespace {

table::Layout* map_layout()
{
    void* memory = mmap(nullptr, sizeof(table::Layout), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        throw std::bad_alloc();
    return static_cast<table::Layout*>(memory);
}

std::optional<acm::Resolve> as_acm(const Request& request)
{
    // ACM cannot ask for QoS class 0 as such.
    if (request.caller == Caller::kernel || request.port || request.gid_only ||
        request.mode == Request::Mode::query_sa ||
        (request.hint.has_qos_class && request.hint.qos_class == 0))
        return std::nullopt;
    acm::Resolve resolve{.source = request.source, .destination = request.destination};
    if (request.hint != PathQuery{})
        resolve.hint.emplace().path = request.hint.to_wire();
    return resolve;
}

table::End table_end(const std::optional<Address>& address)
{
    return address ? table::End{address->type(), address->bytes().data()} : table::End{};
}

} // namespace

TableInMemory::TableInMemory(uint32_t capacity)
    : layout_(map_layout(), [](table::Layout* layout) { munmap(layout, sizeof(*layout)); }),
      writer_(*layout_, 0, 0, capacity)
{
    writer_.renew_lease(UINT64_MAX);
}

void TableInMemory::publish(const Request& request, const Outcome& outcome, Time now)
{
    if (const auto resolve = as_acm(request); resolve && outcome && outcome.good_until > now)
        answers_.publish(*resolve, request.caller, outcome, 0, now, outcome.good_until);
}

std::optional<Outcome> TableInMemory::outcome_for(const Request& request, Time now) const
{
    const auto resolve = as_acm(request);
    Outcome outcome;
    return resolve && answers_.find(*resolve, request.caller, now, outcome) ? std::optional{outcome}
                                                                            : std::nullopt;
}

std::optional<Path> TableInMemory::find(const Request& request, Time now) const
{
    const auto resolve = as_acm(request);
    if (!resolve)
        return std::nullopt;
    const table::End source = table_end(request.source);
    const table::End destination = table_end(request.destination);
    const ibv_path_record* hint = resolve->hint ? &resolve->hint->path : nullptr;

    table::Key key{};
    table::Answer answer{};
    const auto has = [&](bool fits) {
        return fits && table::find(*layout_, key, table_time(now), answer);
    };
    const bool is_found =
        stands_in_for_kernel(request.caller)
            ? has(key.assign_any_service(source, destination, hint))
            : has(key.assign(source, destination, hint)) ||
                  has(key.assign(source, destination, hint, table::Audience::acm));
    return is_found ? std::optional{Path::from_wire(answer.path)} : std::nullopt;
}

} // namespace ibr::scenario
