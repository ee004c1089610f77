// SPDX-License-Identifier: MIT
// Finds a cache's entries by something in their answers, such as a GUID or a LID.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace ibr {

// An Item is an element of a std::map whose mapped type has an `index_position`. Adding and
// removing take constant time. This needs about 14 bytes for each entry, where a std::multimap
// would need 64.
template <typename Item>
class ReverseIndex {
public:
    void add(uint64_t key, Item& item)
    {
        buckets_.resize(size_t{1} << bucket_bits);
        std::vector<Item*>& bucket = buckets_[bucket_of(key)];
        bucket.reserve(first_bucket_size);
        item.second.index_position = static_cast<uint32_t>(bucket.size());
        bucket.push_back(&item);
    }

    // The key must be the one that the item was added with.
    void remove(uint64_t key, const Item& item)
    {
        std::vector<Item*>& bucket = buckets_[bucket_of(key)];
        const uint32_t position = item.second.index_position;
        bucket[position] = bucket.back();
        bucket[position]->second.index_position = position;
        bucket.pop_back();
    }

    // Every item with that key, and a few others, which the caller must pass over.
    [[nodiscard]] std::span<const Item* const> candidates(uint64_t key) const
    {
        if (buckets_.empty())
            return {};
        return buckets_[bucket_of(key)];
    }

    void clear() { buckets_.clear(); }

private:
    static constexpr int bucket_bits = 12;
    // This holds a bucket's share of a full subnet. Growing in steps would leave holes in the heap.
    static constexpr size_t first_bucket_size = 15;

    // Fibonacci hashing, which spreads consecutive LIDs and GUIDs evenly.
    static size_t bucket_of(uint64_t key)
    {
        return key * 0x9e37'79b9'7f4a'7c15 >> (64 - bucket_bits);
    }

    std::vector<std::vector<Item*>> buckets_;
};

} // namespace ibr
