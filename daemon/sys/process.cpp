// SPDX-License-Identifier: MIT
// Sets up the process, and forks it into the background.
#include "process.hpp"

#include "files.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <csignal>

namespace ibr {
namespace {

sigset_t handled_signals()
{
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGTERM, SIGINT, SIGHUP})
        sigaddset(&signals, signal);
    return signals;
}

Fd open_signalfd()
{
    const sigset_t signals = handled_signals();
    return Fd(check(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd"));
}

} // namespace

void prepare_process()
{
    const sigset_t signals = handled_signals();
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    std::signal(SIGPIPE, SIG_IGN);
    umask(022);

    if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }

    // Without a fixed threshold, glibc would raise it, and would then keep the megabytes of each
    // bulk reply and file that we have read.
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
    // glibc would open a new heap whenever more threads overlap than ever before, and each heap
    // keeps up to 256 KiB of free memory. The price is that the loop shares one lock with a reload.
    mallopt(M_ARENA_MAX, 1);
}

size_t descriptor_limit()
{
    rlimit files{};
    check(getrlimit(RLIMIT_NOFILE, &files), "getrlimit");
    return files.rlim_cur;
}

std::string host_name()
{
    utsname names{};
    check(uname(&names), "uname");
    return names.nodename;
}

std::string boot_id()
{
    const Bytes id = read_file("/proc/sys/kernel/random/boot_id", 64).value_or(Bytes{});
    return {id.begin(), std::find(id.begin(), id.end(), '\n')};
}

Signals::Signals(EventLoop& loop, std::function<void(int)> handler)
    : fd_(open_signalfd()), watch_(loop, fd_.get(), [this, handler = std::move(handler)](uint32_t) {
          for (signalfd_siginfo info{}; read(fd_.get(), &info, sizeof(info)) == sizeof(info);)
              handler(static_cast<int>(info.ssi_signo));
      })
{
}

Daemonizer::Daemonizer()
{
    int ends[2];
    check(pipe2(ends, O_CLOEXEC), "pipe");
    const Fd from_child(ends[0]);
    to_parent_ = Fd(ends[1]);

    const pid_t child = check(fork(), "fork");
    if (child == 0) {
        setsid();
        return;
    }
    to_parent_.reset();
    if (char ready = 0; read(from_child.get(), &ready, 1) == 1)
        _exit(EXIT_SUCCESS);
    int status = 0;
    waitpid(child, &status, 0);
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE);
}

void Daemonizer::finish()
{
    const Fd null(check(open("/dev/null", O_RDWR | O_CLOEXEC), "/dev/null"));
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        check(dup2(null.get(), fd), "dup2");
    // The write fails if the parent has gone, which is no reason to stop.
    [[maybe_unused]] const ssize_t written = write(to_parent_.get(), "", 1);
    to_parent_.reset();
}

} // namespace ibr
