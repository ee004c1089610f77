// SPDX-License-Identifier: MIT
// Writes the shared table while clients read it. table_layout.hpp has the rules that readers
// follow.
#pragma once

#include "table_layout.hpp"

#include <optional>

namespace ibr::table {

// Slots are first used in order, so a small table touches little memory. A dropped answer keeps its
// slot and its index entry, because the same request usually comes again.
class Writer {
public:
    // The layout must be all zeros.
    Writer(Layout& table, uint64_t net_namespace, uint64_t time_namespace,
           uint32_t capacity = slot_count)
        : table_(table), capacity_(capacity)
    {
        table_.header = {.magic = magic,
                         .version = version,
                         .net_namespace = net_namespace,
                         .time_namespace = time_namespace,
                         .generation = 1};
    }

    // The next put() touches no slot beyond this one.
    [[nodiscard]] uint32_t slots_used() const { return used_; }
    [[nodiscard]] uint32_t answer_count() const { return used_ - dropped_; }

    // Returns the slot that has the answer now. If the table is full, another answer has lost that
    // slot. Returns nothing if the index has no room near the key's hash. The expiry must not be 0.
    std::optional<uint32_t> put(const Key& key, const Answer& answer, uint64_t expiry)
    {
        const uint64_t hash = key.hash();
        uint32_t* entry = find_entry(hash, key);
        if (!entry)
            return std::nullopt;
        if (*entry != 0) {
            // Rewriting an equal slot would take its cache lines away from every reader.
            Slot& slot = table_.slots[slot_of(*entry)];
            if (slot.expiry == expiry && std::memcmp(slot.answer, &answer, sizeof(answer)) == 0)
                return slot_of(*entry);
            dropped_ -= slot.expiry == 0 ? 1 : 0;
            write(slot, key, answer, expiry);
            return slot_of(*entry);
        }

        uint32_t number = used_;
        if (used_ < capacity_) {
            ++used_;
        } else {
            number = evict();
            entry = find_entry(hash, key); // the eviction may have moved entries
        }
        write(table_.slots[number], key, answer, expiry);
        store(*entry, entry_tag(hash) | (number + 1));
        return number;
    }

    // The slot that has this key, whether or not its answer has expired or been dropped.
    [[nodiscard]] std::optional<uint32_t> find(const Key& key) const
    {
        const uint32_t* entry = find_entry(key.hash(), key);
        return entry && *entry != 0 ? std::optional{slot_of(*entry)} : std::nullopt;
    }

    [[nodiscard]] uint64_t expiry_of(uint32_t number) const { return table_.slots[number].expiry; }
    [[nodiscard]] Answer answer_in(uint32_t number) const
    {
        Answer answer;
        std::memcpy(&answer, table_.slots[number].answer, sizeof(answer));
        return answer;
    }

    // A reader checks the expiry, so this one store is enough.
    void drop(uint32_t number)
    {
        Slot& slot = table_.slots[number];
        if (slot.expiry == 0)
            return;
        store(slot.expiry, uint64_t{0});
        ++dropped_;
    }

    // The new generation drops every answer at once. Emptying the index only makes room.
    void clear()
    {
        if (used_ == 0)
            return;
        store(table_.header.generation, table_.header.generation + 1);
        for (uint32_t& entry : table_.index)
            if (entry != 0)
                store(entry, 0U);
        used_ = dropped_ = 0;
    }

    void renew_lease(uint64_t until) { store(table_.header.lease, until); }

    // This also serves for a table that an earlier writer left behind.
    static void retire(Header& header)
    {
        store(header.lease, uint64_t{0});
        store(header.retired, 1U);
    }

private:
    static constexpr uint32_t eviction_candidates = 8;

    template <typename Word>
    static void store(Word& word, Word value)
    {
        __atomic_store_n(&word, value, __ATOMIC_RELEASE);
    }

    static uint32_t slot_of(uint32_t entry) { return (entry & entry_slot_mask) - 1; }

    // The index entry that has this key, or else the free one where it belongs.
    [[nodiscard]] uint32_t* find_entry(uint64_t hash, const Key& key) const
    {
        for (uint32_t probe = 0; probe < max_probes; ++probe) {
            uint32_t& entry = table_.index[(hash + probe) % index_size];
            if (entry == 0 ||
                ((entry & ~entry_slot_mask) == entry_tag(hash) &&
                 std::memcmp(table_.slots[slot_of(entry)].key, key.words, sizeof(key.words)) == 0))
                return &entry;
        }
        return nullptr;
    }

    // Where in the index the search for this slot's key begins.
    [[nodiscard]] uint32_t home_of(uint32_t number) const
    {
        Key key;
        std::memcpy(key.words, table_.slots[number].key, sizeof(key.words));
        return key.hash() % index_size;
    }

    // Readers leave no trace of what they use. So a hand goes round the slots, and of the next few
    // it takes the one that expires first. That is a dropped one, if there is any.
    uint32_t evict()
    {
        uint32_t victim = hand_;
        for (uint32_t i = 0; i < eviction_candidates; ++i, hand_ = (hand_ + 1) % capacity_)
            if (table_.slots[hand_].expiry < table_.slots[victim].expiry)
                victim = hand_;
        dropped_ -= table_.slots[victim].expiry == 0 ? 1 : 0;
        remove_from_index(victim);
        return victim;
    }

    // A search stops at a free entry, so later entries of the same run move up into the gap. A
    // reader that meets such a move can only miss.
    void remove_from_index(uint32_t number)
    {
        uint32_t gap = home_of(number);
        while (slot_of(table_.index[gap]) != number)
            gap = (gap + 1) % index_size;
        for (uint32_t next = (gap + 1) % index_size; table_.index[next] != 0;
             next = (next + 1) % index_size) {
            const uint32_t home = home_of(slot_of(table_.index[next]));
            if ((next - home) % index_size >= (next - gap) % index_size) {
                store(table_.index[gap], table_.index[next]);
                gap = next;
            }
        }
        store(table_.index[gap], 0U);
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
    uint32_t capacity_;
    uint32_t used_ = 0;
    uint32_t dropped_ = 0;
    uint32_t hand_ = 0;
};

} // namespace ibr::table
