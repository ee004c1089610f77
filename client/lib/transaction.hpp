// SPDX-License-Identifier: MIT
// A transaction is one request to the daemon and its outcome. This file also has the list and the
// allocator for transactions, since the library cannot use the standard containers.
#pragma once

#include "clock.hpp"
#include "messages.hpp"

#include <cstdlib>
#include <new>

namespace ibr::client {

class TransactionList;

struct Transaction {
    // The caller sets these. An empty request sends nothing, and finishes once there is a
    // connection.
    Request request;
    Time deadline = never;

    // The outcome. A request for a path fills the whole result. Any other request fills
    // result.error and `reply`, which points into the transport's input buffer until its next read.
    ibresolve_result result;
    Bytes reply;
    bool daemon_unreachable = false; // the failure is not this request's: any other would fail too

    // The rest belongs to the transport and the lists.
    bool needs_source = false;
    size_t slot = 0;
    uint64_t activity_at_submit = 0;
    TransactionList* list = nullptr;
    Transaction* previous = nullptr;
    Transaction* next = nullptr;
};

// A doubly linked list that owns nothing. A transaction is in at most one list, so adding it to one
// removes it from the other.
class TransactionList {
public:
    TransactionList() = default;
    TransactionList(const TransactionList&) = delete;
    TransactionList& operator=(const TransactionList&) = delete;

    [[nodiscard]] bool empty() const { return first_ == nullptr; }
    [[nodiscard]] Transaction* first() const { return first_; }
    [[nodiscard]] Transaction* last() const { return last_; }

    void append(Transaction& transaction)
    {
        remove(transaction);
        link(transaction, last_, nullptr);
    }

    // These two keep the list sorted by deadline. They search from the end where the transaction
    // almost always belongs: a new one at the back, and one that is sent again at the front.
    void insert_from_back(Transaction& transaction)
    {
        remove(transaction);
        Transaction* previous = last_;
        while (previous && previous->deadline > transaction.deadline)
            previous = previous->previous;
        link(transaction, previous, previous ? previous->next : first_);
    }

    void insert_from_front(Transaction& transaction)
    {
        remove(transaction);
        Transaction* next = first_;
        while (next && next->deadline < transaction.deadline)
            next = next->next;
        link(transaction, next ? next->previous : last_, next);
    }

    // Returns null if the list is empty.
    Transaction* take_first()
    {
        Transaction* transaction = first_;
        if (transaction)
            remove(*transaction);
        return transaction;
    }

    // Removes the transaction from whichever list has it.
    static void remove(Transaction& transaction)
    {
        TransactionList* list = transaction.list;
        if (!list)
            return;
        (transaction.previous ? transaction.previous->next : list->first_) = transaction.next;
        (transaction.next ? transaction.next->previous : list->last_) = transaction.previous;
        transaction.list = nullptr;
    }

private:
    void link(Transaction& transaction, Transaction* previous, Transaction* next)
    {
        transaction.list = this;
        transaction.previous = previous;
        transaction.next = next;
        (previous ? previous->next : first_) = &transaction;
        (next ? next->previous : last_) = &transaction;
    }

    Transaction* first_ = nullptr;
    Transaction* last_ = nullptr;
};

// Room for a fixed number of entries, in one allocation. Entry derives from Transaction. Released
// entries are used first, so the memory that is touched follows the load and not the capacity.
template <typename Entry>
class TransactionStore {
public:
    explicit TransactionStore(size_t capacity)
        : entries_(static_cast<Entry*>(std::malloc(capacity * sizeof(Entry)))), capacity_(capacity)
    {
    }
    TransactionStore(const TransactionStore&) = delete;
    TransactionStore& operator=(const TransactionStore&) = delete;
    ~TransactionStore() { std::free(entries_); }

    [[nodiscard]] bool is_allocated() const { return entries_ != nullptr; }
    [[nodiscard]] bool is_full() const { return released_.empty() && used_ == capacity_; }

    // The store must not be full.
    Entry& acquire()
    {
        auto* released = static_cast<Entry*>(released_.take_first());
        return *new (released ? released : entries_ + used_++) Entry;
    }

    void release(Entry& entry) { released_.append(entry); }

    [[nodiscard]] size_t index_of(const Entry& entry) const
    {
        return static_cast<size_t>(&entry - entries_);
    }

    // Returns null unless that entry is acquired.
    [[nodiscard]] Entry* find(size_t index) const
    {
        return index < used_ && entries_[index].list != &released_ ? entries_ + index : nullptr;
    }

private:
    Entry* entries_;
    size_t capacity_;
    size_t used_ = 0; // entries from this index on have never been acquired
    TransactionList released_;
};

} // namespace ibr::client
