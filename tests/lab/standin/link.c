// SPDX-License-Identifier: MIT
#include "link.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { LINE_SIZE = 2048 };

static const struct {
    const char *name, *relay_variable, *node_variable;
} adapters[LAB_MOST_ADAPTERS] = {
    {"ibsim0", "IBLAB_RELAY", "IBLAB_NODE"},   {"ibsim1", "IBLAB_RELAY1", "IBLAB_NODE1"},
    {"ibsim2", "IBLAB_RELAY2", "IBLAB_NODE2"}, {"ibsim3", "IBLAB_RELAY3", "IBLAB_NODE3"},
    {"ibsim4", "IBLAB_RELAY4", "IBLAB_NODE4"}, {"ibsim5", "IBLAB_RELAY5", "IBLAB_NODE5"},
    {"ibsim6", "IBLAB_RELAY6", "IBLAB_NODE6"}, {"ibsim7", "IBLAB_RELAY7", "IBLAB_NODE7"},
};

int lab_fail(int error)
{
    errno = error;
    return -error;
}

bool lab_is_extra_device(const char* name)
{
    const char* extra = getenv("IBLAB_EXTRA_DEVICE");
    return extra && name && strcmp(name, extra) == 0;
}

int lab_adapter_count(void)
{
    int count = 1;
    while (count < LAB_MOST_ADAPTERS && getenv(adapters[count].relay_variable))
        count++;
    return count;
}

const char* lab_adapter_name(int adapter)
{
    return adapters[adapter].name;
}

int lab_find_adapter(const char* name)
{
    if (!name || lab_is_extra_device(name))
        return 0;
    for (int adapter = 0, count = lab_adapter_count(); adapter < count; adapter++)
        if (strcmp(name, adapters[adapter].name) == 0)
            return adapter;
    return lab_fail(ENODEV);
}

void lab_slow_call(const char* variable, const char* word)
{
    const char* path = getenv(variable);
    FILE* file = path ? fopen(path, "ae") : NULL;
    if (!file)
        return;
    fprintf(file, "%s\n", word);
    fflush(file);
    flock(fileno(file), LOCK_SH);
    fclose(file);
}

static bool transfer(int fd, char* data, size_t size, short direction)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    while (size > 0) {
        ssize_t done =
            direction == POLLOUT ? send(fd, data, size, MSG_NOSIGNAL) : recv(fd, data, size, 0);
        if (done > 0) {
            data += done;
            size -= (size_t)done;
        } else if (done < 0 && errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = direction}, 1, -1);
        } else if (done == 0 || errno != EINTR) {
            break;
        }
    }
    pthread_setcancelstate(cancel_state, NULL);
    return size == 0;
}

bool lab_write(int fd, const void* data, size_t size)
{
    return transfer(fd, (char*)data, size, POLLOUT);
}

bool lab_read(int fd, void* data, size_t size)
{
    return transfer(fd, data, size, POLLIN);
}

// Takes nothing past the newline, since frames may follow it.
static bool read_line(int fd, char line[LINE_SIZE])
{
    for (size_t used = 0; used < LINE_SIZE;) {
        ssize_t seen = recv(fd, line + used, LINE_SIZE - used, MSG_PEEK);
        if (seen < 0 && errno == EINTR)
            continue;
        if (seen <= 0)
            return false;
        char* end = memchr(line + used, '\n', (size_t)seen);
        size_t size = end ? (size_t)(end + 1 - (line + used)) : (size_t)seen;
        if (!lab_read(fd, line + used, size))
            return false;
        if (end) {
            *end = '\0';
            return true;
        }
        used += size;
    }
    return false;
}

// Sends the line on a new connection, which it returns, and replaces the line with the reply.
static int converse(int adapter, char line[LINE_SIZE])
{
    const char* path = getenv(adapters[adapter].relay_variable);
    if (!path)
        return lab_fail(ENODEV);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);

    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    int error = ENODEV;
    if (connect(fd, (struct sockaddr*)&address, sizeof address) == 0 &&
        lab_write(fd, line, strlen(line)) && lab_write(fd, "\n", 1) && read_line(fd, line)) {
        if (strncmp(line, "ok", 2) == 0)
            return fd;
        error = (int)strtol(line + strlen("error"), NULL, 10);
    }
    close(fd);
    return lab_fail(error);
}

static const char* node(int adapter)
{
    const char* name = getenv(adapters[adapter].node_variable);
    return name ? name : "";
}

int lab_open(int adapter, const char* kind, unsigned* id)
{
    char line[LINE_SIZE];
    snprintf(line, sizeof line, "%s %s %s", kind, node(adapter),
             getenv("IBLAB_ORACLE") ? "oracle" : "");
    int fd = converse(adapter, line);
    if (fd >= 0)
        *id = (unsigned)strtol(line + strlen("ok"), NULL, 10);
    return fd;
}

int lab_command(int adapter, const char* format, ...)
{
    char line[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    int fd = converse(adapter, line);
    if (fd < 0)
        return fd;
    close(fd);
    return (int)strtol(line + strlen("ok"), NULL, 10);
}

static uint64_t next_number(char** text)
{
    return strtoull(*text, text, 10);
}

int lab_query_port(int adapter, struct lab_port* port)
{
    char line[LINE_SIZE];
    snprintf(line, sizeof line, "port %s", node(adapter));
    int fd = converse(adapter, line);
    if (fd < 0)
        return fd;
    close(fd);

    char* text = line + strlen("ok");
    port->node_guid = next_number(&text);
    port->prefix = next_number(&text);
    unsigned* fields[] = {
        &port->state,          &port->physical_state, &port->lid,          &port->lmc,
        &port->sm_lid,         &port->sm_sl,          &port->capabilities, &port->mtu,
        &port->subnet_timeout, &port->width,          &port->speed};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        *fields[i] = (unsigned)next_number(&text);
    for (int i = 0; i < LAB_PKEYS; i++)
        port->pkeys[i] = (uint16_t)next_number(&text);
    for (int i = 0; i < LAB_GIDS; i++)
        port->guids[i] = next_number(&text);
    return 0;
}
