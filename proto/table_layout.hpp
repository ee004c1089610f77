// SPDX-License-Identifier: MIT
// The shared table: finished answers that clients read with no lock and no system call.
//
// The daemon is the only writer. The index only says where to look. A reader takes an answer if the
// slot's sequence counter, generation, expiry and whole key, and the header's lease, are all in
// order. Anything else is a miss. Times are nanoseconds of CLOCK_MONOTONIC. This header needs no
// C++ runtime.
#pragma once

#include "acm_wire.hpp"

#include <cstring>

namespace ibr::table {

inline constexpr uint64_t magic = 0x4c42'5453'4552'4249; // "IBRESTBL" on a little-endian machine
inline constexpr uint32_t version = 1;
inline constexpr uint32_t slot_count = 1U << 16;
inline constexpr uint32_t index_size = 2 * slot_count;
inline constexpr uint32_t max_probes = 32;

// An index entry is zero, or the top bits of the key's hash above a slot's number plus one.
inline constexpr uint32_t entry_slot_mask = 2 * slot_count - 1;

struct Header {
    uint64_t magic;
    uint32_t version;
    uint32_t retired;       // set once the writer has left; readers then look for a new file
    uint64_t net_namespace; // inode numbers of the writer's /proc/self/ns/net and time, or 0
    uint64_t time_namespace;
    uint64_t generation; // slots of any other generation are invalid
    uint64_t lease;      // every slot is invalid from this time on
    uint64_t reserved[2];
};

// One end of a request: a NUL-terminated name, the 4 or 16 bytes of an IP address, or nothing.
struct End {
    acm::RecordType type = acm::RecordType::none;
    const void* bytes = nullptr;
};

// Who may use an answer. Release 0.1.0 knows only the first, and uses it for rdma_cm too.
enum class Audience : uint8_t {
    everyone, // nothing that librdmacm leaves out of this request could change the answer
    acm,      // it answers the request as written, but the kernel might get another path
    rdma_cm,  // it is the path that the kernel would get
};

// A request without its flags.
struct Key {
    static constexpr size_t word_count = 10;
    uint64_t words[word_count];

    // False if the request is too long for the table.
    bool assign(End source, End destination, const ibv_path_record* hint,
                Audience audience = Audience::everyone)
    {
        std::memset(words, 0, sizeof(words));
        auto* bytes = reinterpret_cast<uint8_t*>(words);
        bytes[0] = static_cast<uint8_t>(source.type);
        bytes[1] = static_cast<uint8_t>(destination.type);
        bytes[2] = hint ? 1 : 0;
        bytes[3] = static_cast<uint8_t>(audience);
        size_t used = 4;
        return append(used, source) && append(used, destination) &&
               (!hint || append(used, hint, offsetof(ibv_path_record, reserved)));
    }

    // For an answer to rdma_cm that holds for every service ID.
    bool assign_any_service(End source, End destination, const ibv_path_record* hint)
    {
        constexpr ibv_path_record no_hint{};
        ibv_path_record rest = hint ? *hint : no_hint;
        rest.service_id = 0;
        const bool is_empty = std::memcmp(&rest, &no_hint, sizeof(rest)) == 0;
        return assign(source, destination, is_empty ? nullptr : &rest, Audience::rdma_cm);
    }

    [[nodiscard]] uint64_t hash() const
    {
        constexpr uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;
        uint64_t sum = 0;
        uint64_t factor = golden_ratio;
#pragma GCC unroll 16
        for (const uint64_t word : words) {
            sum += (word ^ (word >> 32)) * factor;
            factor *= golden_ratio;
        }
        sum = (sum ^ (sum >> 32)) * golden_ratio;
        return sum ^ (sum >> 32);
    }

private:
    bool append(size_t& used, const void* data, size_t size)
    {
        if (size > sizeof(words) - used)
            return false;
        std::memcpy(reinterpret_cast<uint8_t*>(words) + used, data, size);
        used += size;
        return true;
    }

    bool append(size_t& used, End end)
    {
        if (end.type == acm::RecordType::ipv4)
            return append(used, end.bytes, 4);
        if (end.type == acm::RecordType::ipv6)
            return append(used, end.bytes, 16);
        if (end.type != acm::RecordType::name)
            return true;
        for (const auto* name = static_cast<const uint8_t*>(end.bytes);; ++name) {
            const uint8_t lower = *name >= 'A' && *name <= 'Z' ? *name | 0x20 : *name;
            if (!append(used, &lower, 1))
                return false;
            if (lower == 0)
                return true;
        }
    }
};

struct Answer {
    ibv_path_record path;
    uint32_t path_flags;         // with acm::notes, for Audience::rdma_cm
    acm::RecordType source_type; // the IP address that the daemon chose as the source, or none
    uint16_t endpoint;           // the daemon's own number for it; clients ignore this
    uint8_t source[16];
};

struct alignas(64) Slot {
    static constexpr size_t answer_words = sizeof(Answer) / sizeof(uint64_t);
    uint64_t sequence; // odd while the slot is being written
    uint64_t generation;
    uint64_t expiry; // 0 once the answer has been dropped
    uint64_t key[Key::word_count];
    uint64_t answer[answer_words];
};

// The whole file. Only the slots that the index names need have memory behind them.
struct Layout {
    Header header;
    uint32_t index[index_size];
    Slot slots[slot_count];
};

static_assert(sizeof(Header) == 64 && sizeof(Answer) == 88 && sizeof(Slot) == 192);

// Acquire and release on every word order a sequence lock without fences, which ThreadSanitizer
// cannot follow. On x86 they are plain moves.
template <typename Word>
Word load(const Word& word)
{
    return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
}

inline uint32_t entry_tag(uint64_t hash)
{
    return static_cast<uint32_t>(hash >> 32) & ~entry_slot_mask;
}

inline bool read_slot(const Layout& table, const Slot& slot, const Key& key, uint64_t now,
                      Answer& answer)
{
    for (int attempt = 0; attempt < 4; ++attempt) {
        const uint64_t sequence = load(slot.sequence);
        const uint64_t generation = load(slot.generation);
        const uint64_t expiry = load(slot.expiry);
        uint64_t difference = 0;
#pragma GCC unroll 16
        for (size_t i = 0; i < Key::word_count; ++i)
            difference |= load(slot.key[i]) ^ key.words[i];
        uint64_t words[Slot::answer_words];
#pragma GCC unroll 16
        for (size_t i = 0; i < Slot::answer_words; ++i)
            words[i] = load(slot.answer[i]);
        if (sequence % 2 != 0 || load(slot.sequence) != sequence)
            continue;
        if (difference != 0 || now >= expiry || generation != load(table.header.generation))
            return false;
        std::memcpy(&answer, words, sizeof(answer));
        return true;
    }
    return false;
}

// Takes bounded time and stays inside the table, whatever the table holds.
inline bool find(const Layout& table, const Key& key, uint64_t now, Answer& answer)
{
    if (now >= load(table.header.lease))
        return false;
    const uint64_t hash = key.hash();
    for (uint32_t probe = 0; probe < max_probes; ++probe) {
        const uint32_t entry = load(table.index[(hash + probe) % index_size]);
        if (entry == 0)
            return false;
        const Slot& slot = table.slots[((entry & entry_slot_mask) - 1) % slot_count];
        if ((entry & ~entry_slot_mask) == entry_tag(hash) &&
            read_slot(table, slot, key, now, answer))
            return true;
    }
    return false;
}

} // namespace ibr::table
