// SPDX-License-Identifier: MIT
#pragma once

#include "table_layout.hpp"

namespace ibr::table {

// Fills a zeroed Layout. Slots are used in order, so a small table touches little memory.
class Writer {
public:
    Writer(Layout& table, uint64_t net_namespace, uint64_t time_namespace) : table_(table)
    {
        table_.header = {.magic = magic,
                         .version = version,
                         .net_namespace = net_namespace,
                         .time_namespace = time_namespace,
                         .generation = 1};
    }

    // The next put() touches no slot beyond this one.
    [[nodiscard]] uint32_t slots_used() const { return used_; }

    void put(const Key& key, const Answer& answer, uint64_t expiry)
    {
        if (used_ == slot_count)
            clear();
        const uint64_t hash = key.hash();
        for (uint32_t probe = 0; probe < max_probes; ++probe) {
            uint32_t& entry = table_.index[(hash + probe) % index_size];
            if (entry == 0) {
                write(table_.slots[used_], key, answer, expiry);
                store(entry, entry_tag(hash) | ++used_);
                return;
            }
            Slot& slot = table_.slots[(entry & entry_slot_mask) - 1];
            if ((entry & ~entry_slot_mask) == entry_tag(hash) &&
                std::memcmp(slot.key, key.words, sizeof(slot.key)) == 0) {
                // Rewriting an equal slot would take its cache lines from every reader.
                if (slot.expiry != expiry ||
                    std::memcmp(slot.answer, &answer, sizeof(slot.answer)) != 0)
                    write(slot, key, answer, expiry);
                return;
            }
        }
    }

    // One store voids every answer; the rest only makes room.
    void clear()
    {
        if (used_ == 0)
            return;
        store(table_.header.generation, table_.header.generation + 1);
        for (uint32_t& entry : table_.index)
            if (entry != 0)
                store(entry, 0U);
        used_ = 0;
    }

    void renew_lease(uint64_t until) { store(table_.header.lease, until); }

    // Also for a table that an earlier writer left behind.
    static void retire(Header& header)
    {
        store(header.lease, uint64_t{0});
        store(header.retired, 1U);
    }

private:
    template <typename Word>
    static void store(Word& word, Word value)
    {
        __atomic_store_n(&word, value, __ATOMIC_RELEASE);
    }

    void write(Slot& slot, const Key& key, const Answer& answer, uint64_t expiry) const
    {
        uint64_t words[Slot::answer_words];
        std::memcpy(words, &answer, sizeof(words));
        store(slot.sequence, slot.sequence + 1);
        store(slot.generation, table_.header.generation);
        store(slot.expiry, expiry);
        for (size_t i = 0; i < Key::word_count; ++i)
            store(slot.key[i], key.words[i]);
        for (size_t i = 0; i < Slot::answer_words; ++i)
            store(slot.answer[i], words[i]);
        store(slot.sequence, slot.sequence + 1);
    }

    Layout& table_;
    uint32_t used_ = 0;
};

} // namespace ibr::table
