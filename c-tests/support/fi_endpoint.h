/* A connectionless libfabric endpoint for tests, as C99 or C++. A failure ends the program.
 *
 * endpoint_open() takes any RDM or datagram entry that matches endpoint_hints(). To reach a peer,
 * hand it `name` and pass its own to endpoint_add_peer(); `self` is already there. Every pointer and
 * length that goes to libfabric comes from nicsel. One send and one receive may be in flight.
 */
#ifndef FI_TEST_ENDPOINT_H
#define FI_TEST_ENDPOINT_H

#include <nicsel.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

#define CHECK_FI(call) \
    do { \
        long fi_result = (call); \
        if (fi_result < 0) FAIL("%s: %s", #call, fi_strerror((int)-fi_result)); \
    } while (0)

enum { ENDPOINT_CAPACITY = 16384, ENDPOINT_PATIENCE_SECONDS = 60, ENDPOINT_TAG = 7 };

struct operation {
    struct fi_context2 context; /* First, so that a completion's context is the operation. */
    char *buffer;
    int done;
    size_t completion_length;
    nicsel_fault fault;
    const char *cause;
    int err, prov_errno;
};

struct endpoint {
    struct fi_info *info; /* Borrowed. */
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *av;
    struct fid_cq *cq;
    struct fid_ep *ep;
    struct fid_mr *mr;
    nicsel_prefix prefix;
    char name[FI_NAME_MAX];
    fi_addr_t self;
    int tagged; /* Set it after opening to use fi_tsend() and fi_trecv(). */
    struct operation send, receive;
};

/* Release with fi_freeinfo(). */
static inline struct fi_info *endpoint_hints(const char *provider, enum fi_ep_type type) {
    struct fi_info *hints = fi_allocinfo();
    CHECK(hints);
    hints->caps = type == FI_EP_RDM ? FI_MSG | FI_TAGGED : FI_MSG;
    hints->mode = FI_CONTEXT | FI_MSG_PREFIX;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    hints->ep_attr->type = type;
    hints->fabric_attr->prov_name = strdup(provider);
    return hints;
}

static inline uint32_t endpoint_api_version(void) {
    uint32_t api;
    CHECK_INT(nicsel_fi_version_choose(FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION), fi_version(), &api), NICSEL_OK);
    return api;
}

/* The provider's entries for a local address, or for all of them if that is NULL. */
static inline struct fi_info *endpoint_find(const char *provider, enum fi_ep_type type, const char *address) {
    struct fi_info *hints = endpoint_hints(provider, type), *list;
    CHECK_FI(fi_getinfo(endpoint_api_version(), address, NULL, address ? FI_SOURCE : 0, hints, &list));
    fi_freeinfo(hints);
    return list;
}

static inline void check_libfabric_major(void) {
    const char *expected = getenv("EXPECT_LIBFABRIC_MAJOR");
    if (expected) CHECK_INT(FI_MAJOR(fi_version()), atoi(expected));
}

static inline fi_addr_t endpoint_add_peer(struct endpoint *endpoint, const void *name) {
    fi_addr_t peer;
    CHECK_INT(fi_av_insert(endpoint->av, name, 1, &peer, 0, NULL), 1);
    return peer;
}

static inline void endpoint_open(struct endpoint *endpoint, struct fi_info *info) {
    struct fi_av_attr av_attr;
    struct fi_cq_attr cq_attr;
    size_t name_length = sizeof endpoint->name;
    memset(endpoint, 0, sizeof *endpoint);
    memset(&av_attr, 0, sizeof av_attr);
    memset(&cq_attr, 0, sizeof cq_attr);
    av_attr.type = FI_AV_MAP;
    cq_attr.format = FI_CQ_FORMAT_MSG;
    endpoint->info = info;
    endpoint->prefix.struct_size = sizeof endpoint->prefix;
    CHECK_INT(nicsel_prefix_init(info, fi_version(), &endpoint->prefix), NICSEL_OK);
    size_t buffer_size = endpoint->prefix.payload_offset + ENDPOINT_CAPACITY;
    CHECK((endpoint->send.buffer = (char *)calloc(2, buffer_size)));
    endpoint->receive.buffer = endpoint->send.buffer + buffer_size;

    CHECK_FI(fi_fabric(info->fabric_attr, &endpoint->fabric, NULL));
    CHECK_FI(fi_domain(endpoint->fabric, info, &endpoint->domain, NULL));
    CHECK_FI(fi_av_open(endpoint->domain, &av_attr, &endpoint->av, NULL));
    CHECK_FI(fi_cq_open(endpoint->domain, &cq_attr, &endpoint->cq, NULL));
    CHECK_FI(fi_endpoint(endpoint->domain, info, &endpoint->ep, NULL));
    CHECK_FI(fi_ep_bind(endpoint->ep, &endpoint->av->fid, 0));
    CHECK_FI(fi_ep_bind(endpoint->ep, &endpoint->cq->fid, FI_TRANSMIT | FI_RECV));
    CHECK_FI(fi_enable(endpoint->ep));
    CHECK_FI(fi_mr_reg(endpoint->domain, endpoint->send.buffer, 2 * buffer_size, FI_SEND | FI_RECV, 0, 1, 0,
                       &endpoint->mr, NULL));
    CHECK_FI(fi_getname(&endpoint->ep->fid, endpoint->name, &name_length));
    endpoint->self = endpoint_add_peer(endpoint, endpoint->name);
}

static inline void endpoint_close(struct endpoint *endpoint) {
    CHECK_FI(fi_close(&endpoint->ep->fid));
    CHECK_FI(fi_close(&endpoint->mr->fid));
    CHECK_FI(fi_close(&endpoint->cq->fid));
    CHECK_FI(fi_close(&endpoint->av->fid));
    CHECK_FI(fi_close(&endpoint->domain->fid));
    CHECK_FI(fi_close(&endpoint->fabric->fid));
    free(endpoint->send.buffer);
}

/* The size that the requested API gives an error entry, whatever the headers say. */
static inline size_t endpoint_error_entry_size(const struct endpoint *endpoint) {
    uint32_t api = endpoint->info->fabric_attr->api_version;
    return api < FI_VERSION(1, 5) ? 72 : api < FI_VERSION(1, 20) ? 80 : 88;
}

static inline void endpoint_read_error(struct endpoint *endpoint) {
    struct fi_cq_err_entry *entry = (struct fi_cq_err_entry *)calloc(1, endpoint_error_entry_size(endpoint));
    CHECK_INT(nicsel_readerr_normalize(fi_cq_readerr(endpoint->cq, entry, 0)), 1);
    struct operation *operation = (struct operation *)entry->op_context;
    CHECK(operation == &endpoint->send || operation == &endpoint->receive);
    operation->fault = nicsel_cq_error_classify(endpoint->info->fabric_attr->prov_name, entry, &operation->cause);
    operation->err = entry->err;
    operation->prov_errno = entry->prov_errno;
    operation->done = 1;
    free(entry);
}

/* Records at most one completion in its operation. */
static inline void endpoint_progress(struct endpoint *endpoint, time_t waiting_since) {
    struct fi_cq_msg_entry entry;
    ssize_t count = fi_cq_read(endpoint->cq, &entry, 1);
    if (count == -FI_EAVAIL) {
        endpoint_read_error(endpoint);
    } else if (count == -FI_EAGAIN) {
        if (time(NULL) - waiting_since > ENDPOINT_PATIENCE_SECONDS) FAIL("no completion came");
        usleep(1000);
    } else {
        CHECK_INT(count, 1);
        struct operation *operation = (struct operation *)entry.op_context;
        operation->fault = NICSEL_FAULT_NONE;
        operation->completion_length = entry.len;
        operation->done = 1;
    }
}

/* Waits for `send` or `receive`. */
static inline nicsel_fault endpoint_wait(struct endpoint *endpoint, struct operation *operation) {
    for (time_t since = time(NULL); !operation->done;) endpoint_progress(endpoint, since);
    operation->done = 0;
    return operation->fault;
}

static inline void endpoint_post_receive(struct endpoint *endpoint, size_t capacity) {
    void *desc = fi_mr_desc(endpoint->mr), *context = &endpoint->receive;
    nicsel_span span;
    CHECK(capacity <= ENDPOINT_CAPACITY);
    CHECK_INT(nicsel_recv_prepare(&endpoint->prefix, endpoint->receive.buffer, capacity, &span), NICSEL_OK);
    CHECK_FI(endpoint->tagged
                 ? fi_trecv(endpoint->ep, span.start, span.length, desc, FI_ADDR_UNSPEC, ENDPOINT_TAG, 0, context)
                 : fi_recv(endpoint->ep, span.start, span.length, desc, FI_ADDR_UNSPEC, context));
}

/* Copies the payload and posts it. Wait for `send` before the next. */
static inline void endpoint_post_send(struct endpoint *endpoint, fi_addr_t peer, const void *payload, size_t length) {
    void *desc = fi_mr_desc(endpoint->mr), *context = &endpoint->send;
    nicsel_span span;
    ssize_t posted;
    CHECK(length <= ENDPOINT_CAPACITY);
    memcpy(endpoint->send.buffer + endpoint->prefix.payload_offset, payload, length);
    CHECK_INT(nicsel_send_prepare(&endpoint->prefix, endpoint->send.buffer, length, &span), NICSEL_OK);
    for (time_t since = time(NULL);; endpoint_progress(endpoint, since)) {
        posted = endpoint->tagged ? fi_tsend(endpoint->ep, span.start, span.length, desc, peer, ENDPOINT_TAG, context)
                                  : fi_send(endpoint->ep, span.start, span.length, desc, peer, context);
        if (posted != -FI_EAGAIN) break;
    }
    CHECK_FI(posted);
}

/* Waits for the posted receive to succeed, and returns its payload. */
static inline nicsel_span endpoint_wait_for_payload(struct endpoint *endpoint) {
    struct operation *receive = &endpoint->receive;
    nicsel_span payload;
    if (endpoint_wait(endpoint, receive) != NICSEL_FAULT_NONE) FAIL("the receive failed: %s", receive->cause);
    CHECK_INT(nicsel_payload_locate(&endpoint->prefix, receive->buffer, receive->completion_length, &payload), NICSEL_OK);
    return payload;
}

#endif
