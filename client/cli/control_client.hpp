// SPDX-License-Identifier: MIT
// Sends a command to the daemon's control socket, and reads its typed reply.
#pragma once

#include "commands.hpp"

#include <functional>

namespace ibr::cli {

// The code of a Failure for a reply that does not fit the schema.
inline constexpr char bad_reply_code[] = "bad_reply";

// One request, and the lines of its reply. Every function throws Failure.
class ControlClient {
public:
    ControlClient(const Options& options, const control::Command& command);
    ControlClient(const ControlClient&) = delete;
    ControlClient& operator=(const ControlClient&) = delete;
    ~ControlClient();

    template <typename Result, typename Item>
    Result read_reply(const std::function<void(const Item&)>& on_item)
    try {
        for (;;) {
            auto line = json::read<control::ReplyLine<Result, Item>>(read_object());
            if (line.result)
                return *std::move(line.result);
            if (line.error)
                throw refused(*line.error);
            if (line.item && on_item)
                on_item(*line.item);
        }
    } catch (const json::FieldError& error) {
        throw bad_field(error);
    }

private:
    explicit ControlClient(const Options& options);
    json::Value read_object();
    std::string read_line();
    [[noreturn]] void give_up(int error) const;
    static Failure refused(const control::Error& error);
    static Failure bad_field(const json::FieldError& error);

    std::string path_;
    std::chrono::milliseconds timeout_;
    int socket_;
    std::string input_;
    bool is_endless_ = false;
    bool has_replied_ = false;
};

template <typename Typed>
using ResultOf = json::Received<typename Typed::Result>;
template <typename Typed>
using ItemOf = json::Received<typename Typed::Item>;

// These two return the command's result, and throw Failure. The first passes over any items.
template <typename Typed>
ResultOf<Typed> call(const Options& options, const Typed& command)
{
    return ControlClient(options, command).read_reply<ResultOf<Typed>, json::Text>({});
}

template <typename Typed>
ResultOf<Typed> call(const Options& options, const Typed& command,
                     const std::function<void(const ItemOf<Typed>&)>& on_item)
{
    return ControlClient(options, command).read_reply<ResultOf<Typed>>(on_item);
}

// Whether the daemon has refused a request because it is too old for one of the fields.
bool is_unknown_field(const Failure& failure);

// Divides a list into parts that each fit in a request.
std::vector<std::vector<control::End>> divide_among_requests(std::span<const control::End> ends);

// The path of a result that has no diagnosis. Throws Failure if it has no path either.
const control::PathFields& path_of(const control::ExplainResult& success);

} // namespace ibr::cli
