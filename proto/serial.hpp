// SPDX-License-Identifier: MIT
// The numbers, lists and texts that our binary files are made of. Numbers are big-endian, and a
// list or a text starts with its length in four bytes.
#pragma once

#include "bytes.hpp"

#include <string>
#include <string_view>

namespace ibr::serial {

class Writer {
public:
    void number(uint64_t value, size_t size)
    {
        while (size-- > 0)
            bytes_.push_back(static_cast<uint8_t>(value >> (8 * size)));
    }

    template <typename Wire>
    void wire(const Wire& value)
    {
        append_wire(bytes_, value);
    }

    template <typename Items, typename Write>
    void list(const Items& items, Write write)
    {
        number(items.size(), 4);
        for (const auto& item : items)
            write(item);
    }

    void text(std::string_view value)
    {
        list(value, [&](char c) { number(static_cast<uint8_t>(c), 1); });
    }

    [[nodiscard]] ByteView bytes() const { return bytes_; }
    Bytes take() { return std::move(bytes_); }

private:
    Bytes bytes_;
};

// After a failure, a reader returns zeros, so that its caller needs to check only at the end.
class Reader {
public:
    explicit Reader(ByteView bytes) : left_(bytes) {}

    template <typename Number>
    Number number()
    {
        uint64_t value = 0;
        for (const uint8_t byte : take(sizeof(Number)))
            value = value << 8 | byte;
        return static_cast<Number>(value);
    }

    template <typename Wire>
    Wire wire()
    {
        return read_wire<Wire>(take(sizeof(Wire)));
    }

    template <typename Read>
    void list(Read read)
    {
        for (auto count = number<uint32_t>(); count > 0 && !failed_; --count)
            read();
    }

    std::string text()
    {
        const ByteView bytes = take(number<uint32_t>());
        return {bytes.begin(), bytes.end()};
    }

    void require(bool condition) { failed_ = failed_ || !condition; }
    [[nodiscard]] bool read_exactly() const { return !failed_ && left_.empty(); }

private:
    ByteView take(size_t size)
    {
        require(size <= left_.size());
        if (failed_)
            return {};
        const ByteView taken = left_.first(size);
        left_ = left_.subspan(size);
        return taken;
    }

    ByteView left_;
    bool failed_ = false;
};

} // namespace ibr::serial
