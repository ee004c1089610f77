// SPDX-License-Identifier: MIT
// Whatever the shared table holds, a reader stays inside it, and a hit is a live slot's answer for
// the very key. The input damages a sound table: random bytes alone would never pass the hash.
#include "table_writer.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

using namespace ibr;
using namespace ibr::table;

namespace {

constexpr uint32_t key_count = 4;
constexpr uint64_t now = 1000;

Layout layout;

Key key_for(uint32_t number)
{
    Key key{};
    key.assign({}, {acm::RecordType::ipv4, &number}, nullptr);
    return key;
}

uint32_t& index_entry(uint32_t number, uint32_t probe)
{
    return layout.index[(key_for(number).hash() + probe) % index_size];
}

void rebuild()
{
    std::fill_n(layout.slots, key_count, Slot{});
    for (uint32_t number = 0; number < key_count; ++number)
        for (uint32_t probe = 0; probe < max_probes; ++probe)
            index_entry(number, probe) = 0;
    Writer writer{layout, 0, 0};
    writer.renew_lease(now + 1);
    for (uint32_t number = 0; number < key_count; ++number)
        writer.put(key_for(number), {.path_flags = number}, now + 1);
}

template <typename Part>
void flip(Part& part, uint8_t offset, uint8_t bits)
{
    reinterpret_cast<uint8_t*>(&part)[offset % sizeof(part)] ^= bits;
}

void damage(uint8_t target, uint8_t offset, uint8_t bits)
{
    const uint32_t number = target % key_count;
    const uint32_t place = target / key_count;
    if (place < max_probes)
        flip(index_entry(number, place), offset, bits);
    else if (place == max_probes)
        flip(layout.header, offset, bits);
    else
        flip(layout.slots[number], offset, bits);
}

bool vouches_for(const Slot& slot, const Key& key, const Answer& answer)
{
    return slot.sequence % 2 == 0 && slot.generation == layout.header.generation &&
           slot.expiry > now && layout.header.lease > now &&
           std::memcmp(slot.key, key.words, sizeof(slot.key)) == 0 &&
           std::memcmp(slot.answer, &answer, sizeof(slot.answer)) == 0;
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    rebuild();
    for (size_t i = 0; i + 3 <= size; i += 3)
        damage(data[i], data[i + 1], data[i + 2]);
    for (uint32_t number = 0; number < key_count; ++number) {
        const Key key = key_for(number);
        Answer answer{};
        if (find(layout, key, now, answer) &&
            std::ranges::none_of(std::span{layout.slots, key_count},
                                 [&](const Slot& slot) { return vouches_for(slot, key, answer); }))
            std::abort();
    }
    return 0;
}
