// SPDX-License-Identifier: MIT
// Finds the slots of the shared table whose answers depend on one thing, such as a remote port.
#pragma once

#include "table_layout.hpp"

#include <vector>

namespace ibr {

// Each slot has one tag, which is a hash of that thing, or none. Two things with the same tag only
// lose their answers together. The slots of a bucket form a ring, so a change takes constant time
// and a slot needs 8 bytes.
class SlotIndex {
public:
    static constexpr uint32_t no_tag = 0;

    void set(uint32_t slot, uint32_t tag)
    {
        if (slot < links_.size() ? links_[slot].tag == tag : tag == no_tag)
            return;
        first_.resize(bucket_count, empty);
        links_.reserve(table::slot_count);
        links_.resize(std::max<size_t>(links_.size(), slot + 1));
        unlink(slot);
        if (tag != no_tag)
            link(static_cast<uint16_t>(slot), tag);
    }

    template <typename Visit>
    void for_each(uint32_t tag, Visit visit) const
    {
        const uint32_t first = links_.empty() ? empty : first_[tag % bucket_count];
        if (first == empty)
            return;
        uint32_t slot = first;
        do {
            if (links_[slot].tag == tag)
                visit(slot);
            slot = links_[slot].next;
        } while (slot != first);
    }

    void clear()
    {
        links_.clear();
        first_.clear();
    }

private:
    static constexpr uint32_t bucket_count = 16'384;
    static constexpr uint32_t empty = UINT32_MAX;
    static_assert(table::slot_count - 1 <= UINT16_MAX);

    struct Link {
        uint32_t tag = no_tag;
        uint16_t next = 0;
        uint16_t previous = 0;
    };

    void link(uint16_t slot, uint32_t tag)
    {
        uint32_t& first = first_[tag % bucket_count];
        if (first == empty) {
            first = slot;
            links_[slot] = {tag, slot, slot};
            return;
        }
        const uint16_t last = links_[first].previous;
        links_[slot] = {tag, static_cast<uint16_t>(first), last};
        links_[last].next = links_[first].previous = slot;
    }

    void unlink(uint32_t slot)
    {
        const Link old = links_[slot];
        if (old.tag == no_tag)
            return;
        links_[old.previous].next = old.next;
        links_[old.next].previous = old.previous;
        if (uint32_t& first = first_[old.tag % bucket_count]; first == slot)
            first = old.next == slot ? empty : old.next;
        links_[slot] = {};
    }

    std::vector<Link> links_;
    std::vector<uint32_t> first_; // the slot at which each bucket's ring is entered
};

} // namespace ibr
