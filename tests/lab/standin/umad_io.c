// SPDX-License-Identifier: MIT
// The part of libibumad that uses /dev/infiniband/umadN, with its return values and errno.
#include "link.h"

#include <errno.h>
#include <infiniband/umad.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_FILES = 256, MAD_SIZE = 256, COMMON_HEADER_SIZE = 24 };

struct file {
    bool open;
    int fd;
    int adapter;
    unsigned id;
    uint32_t agents; // one bit for each
    pthread_mutex_t reading, writing;
    bool lacks_qp1;
};

static struct file files[MOST_FILES];
static pthread_mutex_t files_lock = PTHREAD_MUTEX_INITIALIZER;

// libibumad's header is 8 bytes shorter, and has no P_Key index, until a port has been opened.
// A buffer sized before that is too short on hardware, so it is here too.
static atomic_bool long_header;

static struct file* find_file(int fd)
{
    struct file* found = NULL;
    pthread_mutex_lock(&files_lock);
    for (int i = 0; i < MOST_FILES && !found; i++)
        if (files[i].open && files[i].fd == fd)
            found = &files[i];
    pthread_mutex_unlock(&files_lock);
    if (!found)
        errno = EBADF;
    return found;
}

size_t umad_size(void)
{
    return long_header ? sizeof(ib_user_mad_t) : sizeof(ib_user_mad_t) - 8;
}

void* umad_get_mad(void* umad)
{
    return (char*)umad + umad_size();
}

int umad_set_pkey(void* umad, int pkey_index)
{
    if (long_header)
        ((ib_user_mad_t*)umad)->addr.pkey_index = (uint16_t)pkey_index;
    return 0;
}

int umad_get_pkey(void* umad)
{
    return long_header ? ((ib_user_mad_t*)umad)->addr.pkey_index : 0;
}

int umad_open_port(const char* ca_name, int portnum)
{
    const bool is_extra = lab_is_extra_device(ca_name);
    if (is_extra && strncmp(ca_name, "smi", 3) != 0) {
        errno = EACCES;
        return -EIO;
    }
    const int adapter = lab_find_adapter(ca_name);
    if (adapter < 0)
        return adapter;
    if (portnum < 0 || portnum > 1)
        return lab_fail(EINVAL);
    unsigned id;
    int fd = lab_open(adapter, "umad", &id);
    if (fd < 0)
        return -EIO;

    int slot = 0;
    pthread_mutex_lock(&files_lock);
    while (slot < MOST_FILES && files[slot].open && files[slot].fd != fd)
        slot++;
    if (slot < MOST_FILES)
        files[slot] = (struct file){
            true,    fd, adapter, id, 0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
            is_extra};
    pthread_mutex_unlock(&files_lock);
    if (slot == MOST_FILES) {
        close(fd);
        return lab_fail(EMFILE);
    }
    long_header = true;
    return fd;
}

int umad_close_port(int fd)
{
    struct file* file = find_file(fd);
    if (file) {
        pthread_mutex_lock(&files_lock);
        file->open = false;
        pthread_mutex_unlock(&files_lock);
        close(fd);
    }
    return 0;
}

static void mark_agent(struct file* file, int agent, bool registered)
{
    pthread_mutex_lock(&file->writing);
    file->agents = registered ? file->agents | 1u << agent : file->agents & ~(1u << agent);
    pthread_mutex_unlock(&file->writing);
}

int umad_register(int fd, int mgmt_class, int mgmt_version, uint8_t rmpp_version,
                  long method_mask[16 / sizeof(long)])
{
    unsigned long long methods[2] = {0, 0};
    if (method_mask)
        memcpy(methods, method_mask, sizeof methods);
    struct file* file = find_file(fd);
    if (file && file->lacks_qp1) {
        errno = EPROTONOSUPPORT;
        return -EPERM;
    }
    int agent = file ? lab_command(file->adapter, "register %u %d %d %d %llu %llu", file->id,
                                   mgmt_class, mgmt_version, rmpp_version, methods[0], methods[1])
                     : -1;
    if (agent < 0)
        return -EPERM;
    mark_agent(file, agent, true);
    return agent;
}

int umad_register_oui(int fd, int mgmt_class, uint8_t rmpp_version, uint8_t oui[3],
                      long method_mask[16 / sizeof(long)])
{
    (void)oui;
    return umad_register(fd, mgmt_class, 1, rmpp_version, method_mask);
}

int umad_unregister(int fd, int agentid)
{
    struct file* file = find_file(fd);
    if (!file || lab_command(file->adapter, "unregister %u %d", file->id, agentid) < 0)
        return -1;
    mark_agent(file, agentid, false);
    return 0;
}

// The length goes into a copy: once the MAD is out, its reply may lead another thread to free it.
static bool write_frame(int fd, const ib_user_mad_t* umad, size_t length)
{
    char first[sizeof *umad + MAD_SIZE];
    uint32_t total = (uint32_t)(sizeof *umad + length);
    size_t part = total < sizeof first ? total : sizeof first;
    memcpy(first, umad, part);
    memcpy(first + offsetof(ib_user_mad_t, length), &total, sizeof total);
    return lab_write(fd, first, part) && lab_write(fd, (const char*)umad + part, total - part);
}

int umad_send(int fd, int agentid, void* umad, int length, int timeout_ms, int retries)
{
    struct file* file = find_file(fd);
    if (!file)
        return -EIO;
    ib_user_mad_t* header = umad;
    header->agent_id = (uint32_t)agentid;
    header->timeout_ms = (uint32_t)timeout_ms;
    header->retries = (uint32_t)retries;

    pthread_mutex_lock(&file->writing);
    int error = EINVAL;
    if (length >= COMMON_HEADER_SIZE && agentid >= 0 && agentid < UMAD_CA_MAX_AGENTS &&
        file->agents >> agentid & 1) {
        error = write_frame(fd, header, (size_t)length) ? 0 : EIO;
    }
    pthread_mutex_unlock(&file->writing);
    errno = error;
    return error ? -EIO : 0;
}

int umad_poll(int fd, int timeout_ms)
{
    int ready = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms);
    return ready == 1 ? 0 : ready == 0 ? -ETIMEDOUT : -EIO;
}

// Returns an errno. A MAD that does not fit stays queued, and the caller gets its first segment.
static int take_frame(int fd, ib_user_mad_t* buffer, size_t room)
{
    size_t first_segment = sizeof *buffer + MAD_SIZE;
    ib_user_mad_t header;
    ssize_t seen;
    do
        seen = recv(fd, &header, sizeof header, MSG_PEEK | MSG_DONTWAIT);
    while (seen > 0 && (size_t)seen < sizeof header);
    if (seen <= 0)
        return seen < 0 && errno == EAGAIN ? EAGAIN : EIO;
    if (header.length <= room)
        return lab_read(fd, buffer, header.length) ? 0 : EIO;
    if (room < first_segment)
        return EINVAL;
    recv(fd, buffer, first_segment, MSG_PEEK | MSG_DONTWAIT);
    return ENOSPC;
}

int umad_recv(int fd, void* umad, int* length, int timeout_ms)
{
    errno = 0;
    if (!umad || !length || *length < 0)
        return lab_fail(EINVAL);
    struct file* file = find_file(fd);
    if (!file)
        return -EBADF;
    int result = timeout_ms ? umad_poll(fd, timeout_ms) : 0;
    if (result < 0) {
        errno = errno ? errno : -result;
        return result;
    }

    ib_user_mad_t* header = umad;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&file->reading);
    int error = take_frame(fd, header, sizeof *header + (size_t)*length);
    pthread_mutex_unlock(&file->reading);
    pthread_setcancelstate(cancel_state, NULL);

    // libibumad does this after any failed read too, from whatever the buffer holds.
    *length = (int)(header->length - sizeof *header);
    return error ? lab_fail(error) : (int)header->agent_id;
}
