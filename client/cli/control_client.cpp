// SPDX-License-Identifier: MIT
// The tool's end of the control socket.
#include "control_client.hpp"

#include "terminal.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <system_error>

namespace ibr::cli {
namespace {

constexpr size_t max_line_length = 16 << 20;
// Printing JSON is recursive, so its depth needs a bound.
constexpr int max_reply_depth = 64;

} // namespace

ControlClient::ControlClient(const Options& options)
    : path_(options.runtime_dir + "/" + acm::control_file), timeout_(options.timeout),
      socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0))
{
}

// It delegates so that the destructor runs if this throws.
ControlClient::ControlClient(const Options& options, const control::Command& command)
    : ControlClient(options)
{
    is_endless_ = info_of(command).is_endless;
    if (socket_ < 0)
        give_up(errno);
    sockaddr_un name{.sun_family = AF_UNIX};
    if (path_.size() >= sizeof(name.sun_path))
        give_up(ENAMETOOLONG);
    path_.copy(name.sun_path, path_.size());

    // This also limits connect(), which waits while the backlog is full.
    const timeval limit{timeout_.count() / 1000, timeout_.count() % 1000 * 1000};
    if (setsockopt(socket_, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) != 0 ||
        connect(socket_, reinterpret_cast<const sockaddr*>(&name), sizeof(name)) != 0)
        give_up(errno);
    // EPIPE means that the daemon has refused the connection. Its reason can still be read.
    const std::string line = request_line(command) + '\n';
    if (send(socket_, line.data(), line.size(), MSG_NOSIGNAL) < 0 && errno != EPIPE)
        give_up(errno);
}

ControlClient::~ControlClient()
{
    if (socket_ >= 0)
        close(socket_);
}

void ControlClient::give_up(int error) const
{
    std::string message = fmt::format("cannot ask the daemon at {}: {}", path_,
                                      std::generic_category().message(error));
    if (error == ENOENT || error == ECONNREFUSED)
        message = "ibresolved is not running: nothing listens at " + path_;
    else if (error == EAGAIN)
        message = "the daemon did not answer within " +
                  duration_text(std::chrono::duration<double>(timeout_).count());
    else if (error == ECONNRESET)
        message = "the daemon closed the connection";
    throw Failure(Exit::unreachable, "unreachable", message);
}

Failure ControlClient::refused(const control::Error& error)
{
    Exit exit = Exit::unreachable;
    if (error.code == "not_permitted")
        exit = Exit::not_permitted;
    else if (error.code == "bad_request" || error.code == "no_such_port")
        exit = Exit::usage;
    return {exit, error.code, error.message};
}

Failure ControlClient::bad_field(const json::FieldError& error)
{
    return {Exit::unreachable, bad_reply_code,
            error.is_missing() ? fmt::format("the daemon's reply lacks '{}'", error.field())
                               : fmt::format("in the daemon's reply, {}", error.what())};
}

json::Value ControlClient::read_object()
try {
    json::Value line = json::Value::parse(read_line(), max_reply_depth);
    if (!line.is_object())
        throw Failure(Exit::unreachable, bad_reply_code, "the daemon's reply is not JSON");
    return line;
} catch (const json::NestedTooDeeply&) {
    throw Failure(Exit::unreachable, bad_reply_code, "the daemon's reply is nested too deeply");
}

// The timeout applies to each line, but only to the first of a reply that has no end.
std::string ControlClient::read_line()
{
    const bool waits_forever = is_endless_ && has_replied_;
    using Clock = std::chrono::steady_clock;
    const auto deadline = Clock::now() + timeout_;
    size_t end = 0;
    while ((end = input_.find('\n')) == std::string::npos) {
        if (input_.size() > max_line_length)
            give_up(EMSGSIZE);
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
        pollfd readable{.fd = socket_, .events = POLLIN};
        const int ready =
            poll(&readable, 1, waits_forever ? -1 : std::max(static_cast<int>(left.count()), 0));
        if (ready <= 0)
            give_up(ready == 0 ? EAGAIN : errno);
        std::array<char, 16'384> buffer{};
        const ssize_t count = recv(socket_, buffer.data(), buffer.size(), 0);
        if (count <= 0)
            give_up(count == 0 ? ECONNRESET : errno);
        input_.append(buffer.data(), static_cast<size_t>(count));
    }
    std::string line = input_.substr(0, end);
    input_.erase(0, end + 1);
    has_replied_ = true;
    return line;
}

bool is_unknown_field(const Failure& failure)
{
    return failure.code() == "bad_request" &&
           std::string_view(failure.what()).find("' has no field '") != std::string_view::npos;
}

std::vector<std::vector<control::End>> divide_among_requests(std::span<const control::End> ends)
{
    // The rest of a request is left for its other fields, of which only `ports` can be long.
    constexpr size_t max_size = control::max_request_size - 512;
    std::vector<std::vector<control::End>> parts;
    size_t size = max_size;
    for (const control::End& end : ends) {
        const size_t length = json::to_text(end).size() + 1;
        if (size + length > max_size) {
            parts.emplace_back();
            size = 0;
        }
        parts.back().push_back(end);
        size += length;
    }
    return parts;
}

const control::PathFields& path_of(const control::ExplainResult& success)
{
    if (!success.lookup.path)
        throw Failure(Exit::unreachable, bad_reply_code,
                      "in the daemon's reply, 'result.path' and 'result.diagnosis' are both null");
    return *success.lookup.path;
}

} // namespace ibr::cli
