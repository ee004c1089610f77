// SPDX-License-Identifier: MIT
// The reply to a control client: typed items and results go in, and lines of JSON wait to be sent.
#pragma once

#include "control/request.hpp"

namespace ibr::control {

// The lines that a client has yet to read.
struct Output {
    std::string text;
    bool finished = false;

    [[nodiscard]] bool has_room() const { return text.size() < 64 << 10; }
    void add(std::string_view line) { text += line; }
    void finish(std::string_view last_line)
    {
        add(last_line);
        finished = true;
    }
};

std::string error_line(const Refusal& refusal);

template <typename Typed>
std::string item_line(const typename Typed::Item& item)
{
    return json::to_text(ReplyLine<json::Text, typename Typed::Item>{.item = item}) + '\n';
}

// An output that takes only the items and the result that the schema gives this command.
template <typename Typed>
class ReplyTo {
public:
    using Result = typename Typed::Result;

    explicit ReplyTo(Output& out) : out_(out) {}

    void add(const auto& item) const { out_.add(item_line<Typed>(item)); }
    void finish(const Result& result) const
    {
        out_.finish(json::to_text(ReplyLine<Result>{.result = result}) + '\n');
    }
    [[nodiscard]] Output& output() const { return out_; }

private:
    Output& out_;
};

} // namespace ibr::control
