// SPDX-License-Identifier: MIT
// Compares the SA's load with what it would be with no daemon, where each path lookup is one query.
#pragma once

#include "path.hpp"
#include "sa_codec.hpp"

#include <array>
#include <bit>
#include <unordered_map>

namespace ibr {

enum class ClientKind : uint8_t { kernel, stock, library };
inline constexpr std::array<std::string_view, 3> client_kind_names = {"kernel", "stock", "library"};

// The lookup that causes a query is not always the one that gets its answer: librdmacm may be
// refused meanwhile, and come again through the kernel. So a query is charged to the next answer
// that is given for the same two ports, and that answer saves nothing.
class Savings {
public:
    using ByClient = std::array<uint64_t, client_kind_names.size()>;
    using ByQuery = std::array<uint64_t, sa::query_names.size()>;

    void count_sent(const sa::Query& query) { ++sent_.at(query.index()); }
    // For a path that a request had to get from the SA by a single query.
    void charge(const Path& path)
    {
        // Paths that are warmed and never used leave their charges behind.
        if (charges_.size() < max_charges || charges_.contains(ends_of(path)))
            ++charges_[ends_of(path)];
        else
            charges_ = {{ends_of(path), 1}};
    }

    void count_answer(ClientKind client, const Path& path)
    {
        const auto index = static_cast<size_t>(client);
        ++answered_.at(index);
        if (!settle(path))
            ++saved_.at(index);
    }

    // Returns whether there was a charge to remove.
    bool settle(const Path& path)
    {
        const auto found = charges_.find(ends_of(path));
        if (found == charges_.end())
            return false;
        if (--found->second == 0)
            charges_.erase(found);
        return true;
    }

    [[nodiscard]] const ByClient& answered() const { return answered_; }
    [[nodiscard]] const ByClient& saved() const { return saved_; }
    // Unlike the ports' own counts, this keeps the queries of a port that has been removed.
    [[nodiscard]] const ByQuery& sent() const { return sent_; }

private:
    static constexpr size_t max_charges = 65'536;

    static uint64_t ends_of(const Path& path)
    {
        return std::rotl(raw(path.sgid.guid), 32) ^ raw(path.dgid.guid);
    }

    ByClient answered_{};
    ByClient saved_{};
    ByQuery sent_{};
    // The keys come from the SA, so no client can flood this table.
    std::unordered_map<uint64_t, uint64_t> charges_;
};

} // namespace ibr
