// SPDX-License-Identifier: MIT
// The layout of ACM version 1, and where its clients look for the daemon.
#pragma once

#include <infiniband/sa.h>

#include <cstddef>
#include <cstdint>

namespace ibr::acm {

// Names inside the runtime folder. librdmacm looks for the first two, ib_acme for the next two.
inline constexpr char default_runtime_dir[] = "/run";
inline constexpr char port_file[] = "ibacm.port";
inline constexpr char socket_file[] = "ibacm.sock";
inline constexpr char tool_port_file[] = "ibacm-tcp.port";
inline constexpr char tool_socket_file[] = "ibacm-unix.sock";
inline constexpr char private_dir[] = "ibresolved";
inline constexpr char control_file[] = "ibresolved/control";
inline constexpr char librdmacm_socket_file[] = "ibresolved/rdmacm"; // socket_file links to it
inline constexpr char table_file[] = "ibresolved/table";
inline constexpr uint16_t default_port = 6125;

inline constexpr uint8_t version = 1;
inline constexpr uint8_t opcode_mask = 0x0f;
inline constexpr uint8_t opcode_ack = 0x80;

enum class Opcode : uint8_t { resolve = 1, counters = 2, endpoint = 3 };

enum class Status : uint8_t {
    success = 0,
    no_memory = 1,
    invalid = 2,
    no_data = 3,
    not_connected = 5,
    timed_out = 6,
    bad_source = 7,
    bad_source_type = 8,
    bad_destination = 9,
    bad_destination_type = 10,
};

// Why a lookup failed. This is ibresolved's own; see identity_question.
enum class FailureCause : uint8_t {
    unknown,
    no_port,
    port_down,
    no_source,
    no_partition,
    unknown_address,
    no_path,
    not_cached,
    sa_down,
    sa_timeout,
    sa_refused,
    deadline,
    overloaded,
};

struct Header {
    uint8_t version;
    uint8_t opcode;
    Status status;
    uint8_t data[3];
    uint16_t length; // host order for resolve, big-endian for the other opcodes
    uint64_t tid;
};

enum class RecordType : uint16_t { none = 0, name = 1, ipv4 = 2, ipv6 = 3, path = 0x10 };

inline constexpr uint32_t flag_source = 1U << 0;
inline constexpr uint32_t flag_destination = 1U << 1;
// This flag is ibresolved's own, and ibacm ignores it. It says that the request only fills the
// cache, and would not be made if there were no daemon.
inline constexpr uint32_t flag_warm = 1U << 28;
// This flag is ibresolved's own, and ibacm ignores it. It asks for the path that the kernel's
// rdma_cm would get, or for no path at all.
inline constexpr uint32_t flag_rdma_cm = 1U << 29;
inline constexpr uint32_t flag_nodelay = 1U << 30;
inline constexpr uint32_t flag_query_sa = 1U << 31;

// The reply to flag_rdma_cm has these notes among its path's flags. The client must clear them,
// because the kernel would refuse a route that has them.
inline constexpr uint32_t note_exact = 1U << 29; // the daemon has understood flag_rdma_cm
inline constexpr uint32_t note_qos = 1U << 28;   // the path may vary by service or type of service
inline constexpr uint32_t note_ipoib = 1U << 27; // the kernel can connect by the IP addresses
inline constexpr uint32_t notes = note_exact | note_qos | note_ipoib;

inline constexpr size_t address_size = 64;

struct Record {
    uint32_t flags;
    RecordType type;
    uint16_t reserved;
    union {
        uint8_t address[address_size];
        ibv_path_record path;
    };
};

inline constexpr size_t max_records = 8;

struct Message {
    Header header;
    Record records[max_records];
};

// The order of the big-endian 64-bit values in a counters reply.
enum class Counter : uint8_t {
    error,
    resolve,
    no_data,
    address_query,
    address_cache,
    route_query,
    route_cache,
};
inline constexpr size_t counter_count = 7;

// ibacm drops a client that pipelines, so a client first asks which daemon it has reached. It puts
// the question in data[2] of a counters request. ibresolved replies with the answer there, and
// ibacm replies with zero. If a resolve request has the question and its lookup fails, the reply
// has the answer too, and a FailureCause in data[0].
inline constexpr uint8_t identity_question = 0x3f;
inline constexpr uint8_t identity_answer = 0x49;

// The body of an endpoint reply, in big-endian order. It is followed by address_count strings of
// address_size bytes each.
struct EndpointInfo {
    uint64_t device_guid;
    uint8_t port;
    uint8_t port_count;
    uint8_t reserved[2];
    uint16_t pkey;
    uint16_t address_count;
    char provider[64];
};

static_assert(sizeof(Header) == 16 && sizeof(Record) == 72 && sizeof(EndpointInfo) == 80);

} // namespace ibr::acm
