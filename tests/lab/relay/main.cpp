// SPDX-License-Identifier: MIT
// lab-relay plays the kernel and the adapter of every node in the lab. It is ibsim's only client:
// SMPs go through ibsim, and all other traffic goes straight from one node's program to another's.
#include "commands.hpp"

#include <iostream>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

namespace {

int listen_on(const std::string& path)
{
    sockaddr_un address{AF_UNIX, {}};
    if (path.copy(address.sun_path, sizeof address.sun_path - 1) < path.size())
        lab::fail(ENAMETOOLONG, path);
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (bind(fd, reinterpret_cast<sockaddr*>(&address), sizeof address) < 0 ||
        listen(fd, SOMAXCONN) < 0)
        lab::fail(errno, path);
    return fd;
}

void raise_descriptor_limit()
{
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

[[noreturn]] void serve(const std::string& path, const std::string& ibsim_name)
{
    lab::Loop loop;
    lab::Simulator simulator(loop, ibsim_name);
    lab::Ports ports(simulator);
    lab::SaTap tap(loop);
    lab::Wire wire(ports, tap);
    lab::MadLayer mads(loop, simulator, ports, wire, tap);
    lab::QueuePairs queue_pairs(ports, wire);
    lab::Commands commands{ports, tap, mads, queue_pairs};

    const int listener = listen_on(path);
    loop.watch(listener, [&] {
        const int fd = accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0)
            return;
        lab::Connection* connection = lab::Connection::adopt(loop, fd).get();
        connection->on_data = [&commands, connection](lab::View input) {
            return commands.take_line(*connection, input);
        };
    });
    std::cerr << "listening\n";
    loop.run();
}

} // namespace

int main(int argc, char** argv)
{
    if (argc != 3) {
        std::cerr << "usage: lab-relay SOCKET IBSIM_SOCKNAME\n";
        return 2;
    }
    try {
        raise_descriptor_limit();
        serve(argv[1], argv[2]);
    } catch (const std::exception& error) {
        std::cerr << "lab-relay: " << error.what() << '\n';
        return 1;
    }
}
