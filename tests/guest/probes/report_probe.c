// SPDX-License-Identifier: MIT
// Sends the Report that an SA sends when a port has gone, and waits for its acknowledgement. On a
// single cable no port can go without taking the subscriber's link down with it.
#include <arpa/inet.h>
#include <endian.h>
#include <err.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_sm.h>
#include <stdio.h>
#include <stdlib.h>

enum { timeout_ms = 30000, generic_information = 0x84, class_manager = 4, gid_offset = 16 };

int main(int argc, char** argv)
{
    if (argc != 4 && argc != 5)
        errx(2, "usage: report-probe DEVICE SUBSCRIBER_LID GID [SUBSCRIBER_GID]");
    const int port = umad_open_port(argv[1], 1);
    const int agent = umad_register(port, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, NULL);
    int length = sizeof(struct umad_sa_packet);
    void* buffer = umad_alloc(1, umad_size() + length);
    if (port < 0 || agent < 0 || !buffer)
        errx(1, "cannot open %s", argv[1]);

    struct umad_sa_packet* packet = umad_get_mad(buffer);
    *packet = (struct umad_sa_packet){
        .mad_hdr = {.base_version = UMAD_BASE_VERSION,
                    .mgmt_class = UMAD_CLASS_SUBN_ADM,
                    .class_version = UMAD_SA_CLASS_VERSION,
                    .method = UMAD_METHOD_REPORT,
                    .tid = htobe64(1),
                    .attr_id = htobe16(UMAD_ATTR_NOTICE)},
        .data = {generic_information, 0, 0, class_manager, 0, UMAD_SM_GID_OUT_OF_SERVICE_TRAP},
    };
    if (inet_pton(AF_INET6, argv[3], packet->data + gid_offset) != 1)
        errx(2, "%s is not a GID", argv[3]);
    umad_set_addr(buffer, (int)strtol(argv[2], NULL, 10), 1, 0, (int)UMAD_QKEY);
    if (argc == 5) {
        ib_mad_addr_t route = {.hop_limit = 1};
        if (inet_pton(AF_INET6, argv[4], route.gid) != 1)
            errx(2, "%s is not a GID", argv[4]);
        umad_set_grh(buffer, &route);
    }
    if (umad_send(port, agent, buffer, length, timeout_ms, 0) < 0)
        errx(1, "cannot send");
    puts("sent");
    fflush(stdout);
    if (umad_recv(port, buffer, &length, -1) < 0 || umad_status(buffer) != 0 ||
        packet->mad_hdr.method != UMAD_METHOD_REPORT_RESP)
        errx(1, "no acknowledgement");
    puts("acknowledged");
    return 0;
}
