// SPDX-License-Identifier: MIT
// fabric-probe listen|connect NODE SERVICE [numeric]
// Makes one libfabric connection over the verbs provider. Like most programs, it names no address
// format and takes the first answer of fi_getinfo. "numeric" adds FI_NUMERICHOST.
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) check(#call, call)

static void check(const char* what, ssize_t status)
{
    if (status < 0) {
        fprintf(stderr, "%s: %s\n", what, fi_strerror((int)-status));
        exit(1);
    }
}

// Returns the event's fi_info, which only a request has.
static struct fi_info* await_event(struct fid_eq* events, uint32_t expected)
{
    struct fi_eq_cm_entry entry = {0};
    uint32_t event = 0;
    ssize_t status = 0;
    do
        status = fi_eq_sread(events, &event, &entry, sizeof(entry), -1, 0);
    while (status == -FI_EAGAIN || status == -FI_EINTR);
    if (status == -FI_EAVAIL) {
        struct fi_eq_err_entry error = {0};
        CHECK(fi_eq_readerr(events, &error, 0));
        status = -error.err;
    }
    check("connection", status);
    check("event", event == expected ? 0 : -FI_EOTHER);
    return entry.info;
}

static struct fid_ep* open_endpoint(struct fid_fabric* fabric, struct fi_info* info,
                                    struct fid_eq* events)
{
    struct fid_domain* domain = NULL;
    struct fid_cq* completions = NULL;
    struct fid_ep* endpoint = NULL;
    CHECK(fi_domain(fabric, info, &domain, NULL));
    CHECK(fi_cq_open(domain, &(struct fi_cq_attr){.size = 8}, &completions, NULL));
    CHECK(fi_endpoint(domain, info, &endpoint, NULL));
    CHECK(fi_ep_bind(endpoint, &events->fid, 0));
    CHECK(fi_ep_bind(endpoint, &completions->fid, FI_SEND | FI_RECV));
    CHECK(fi_enable(endpoint));
    return endpoint;
}

static void accept_one(struct fid_fabric* fabric, struct fi_info* info, struct fid_eq* events)
{
    struct fid_pep* listener = NULL;
    CHECK(fi_passive_ep(fabric, info, &listener, NULL));
    CHECK(fi_pep_bind(listener, &events->fid, 0));
    CHECK(fi_listen(listener));
    struct fi_info* request = await_event(events, FI_CONNREQ);
    CHECK(fi_accept(open_endpoint(fabric, request, events), NULL, 0));
    await_event(events, FI_CONNECTED);
}

int main(int argc, char** argv)
{
    if (argc < 4)
        return fputs("usage: fabric-probe listen|connect NODE SERVICE [numeric]\n", stderr), 2;
    const bool listens = strcmp(argv[1], "listen") == 0;
    const uint64_t flags = (listens ? FI_SOURCE : 0) | (argc > 4 ? FI_NUMERICHOST : 0);

    struct fi_info* hints = fi_allocinfo();
    hints->caps = FI_MSG;
    hints->mode = FI_RX_CQ_DATA;
    hints->ep_attr->type = FI_EP_MSG;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_VIRT_ADDR;
    hints->fabric_attr->prov_name = strdup("verbs");

    struct fi_info* info = NULL;
    struct fid_fabric* fabric = NULL;
    struct fid_eq* events = NULL;
    CHECK(fi_getinfo(FI_VERSION(1, 9), argv[2], argv[3], flags, hints, &info));
    printf("address format: %s\n", fi_tostr(&info->addr_format, FI_TYPE_ADDR_FORMAT));
    CHECK(fi_fabric(info->fabric_attr, &fabric, NULL));
    CHECK(fi_eq_open(fabric, &(struct fi_eq_attr){.wait_obj = FI_WAIT_UNSPEC}, &events, NULL));
    if (listens) {
        accept_one(fabric, info, events);
    } else {
        CHECK(fi_connect(open_endpoint(fabric, info, events), info->dest_addr, NULL, 0));
        await_event(events, FI_CONNECTED);
    }
    puts("connected");
    return 0;
}
