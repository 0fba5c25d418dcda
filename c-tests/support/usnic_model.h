/* A stand-in for libfabric with its usnic provider, for releases and hardware that cannot be had.
 * It uses nothing of nicsel. Its one datagram endpoint is wired to itself, and is driven through
 * libfabric's own inline calls. A test that includes this does not link libfabric.
 */
#ifndef USNIC_MODEL_H
#define USNIC_MODEL_H

#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include "check.h"

enum { MODEL_PREFIX = 64, MODEL_HEADERS = 42, MODEL_MTU = 9000, MODEL_INJECT = 256, MODEL_QUEUE = 64 };
enum { MODEL_HEADER_BYTE = 0xee, MODEL_OLDEST_ENTRY = 72, MODEL_OLDEST_INFO = 112 };

struct model_receive {
    char *start;
    size_t length;
    void *context;
};

struct model_completion {
    void *context;
    size_t length;
    int error;
};

static struct {
    uint32_t library;
    size_t prefix, max_payload;
    int next_error; /* The next packet arrives with this prov_errno. */
    unsigned long dropped; /* Packets that found no receive posted. */
    int posted, completed;
    struct model_receive receives[MODEL_QUEUE];
    struct model_completion completions[MODEL_QUEUE];
    struct fid_ep ep;
    struct fid_cq cq;
    struct fi_ops_msg msg_ops;
    struct fi_ops_cq cq_ops;
} model;

static int model_is_1_0(void) { return model.library == FI_VERSION(1, 0); }

static void model_complete(void *context, size_t length, int error) {
    struct model_completion completion = {context, length, error};
    CHECK(model.completed < MODEL_QUEUE);
    model.completions[model.completed++] = completion;
}

static struct model_completion model_take_completion(void) {
    struct model_completion first = model.completions[0];
    memmove(model.completions, model.completions + 1, --model.completed * sizeof first);
    return first;
}

static void model_deliver(const char *payload, size_t length) {
    struct model_receive into = model.receives[0];
    int error = model.next_error;
    model.next_error = 0;
    if (!model.posted) {
        model.dropped++;
        return;
    }
    memmove(model.receives, model.receives + 1, --model.posted * sizeof into);
    if (!error && length > into.length - model.prefix) error = FI_ETRUNC;
    if (error) {
        model_complete(into.context, 0, error);
        return;
    }
    if (model.prefix) memset(into.start + model.prefix - MODEL_HEADERS, MODEL_HEADER_BYTE, MODEL_HEADERS);
    memcpy(into.start + model.prefix, payload, length);
    model_complete(into.context, length + (model.prefix && model_is_1_0() ? (size_t)MODEL_HEADERS : model.prefix), 0);
}

static ssize_t model_transmit(const void *start, size_t length, size_t limit, int in_place) {
    size_t skipped = model_is_1_0() ? 0 : model.prefix;
    char *payload = (char *)start + skipped;
    if (length < skipped || length - skipped > limit) return -FI_EMSGSIZE;
    if (model.prefix && in_place) memset(payload - MODEL_HEADERS, MODEL_HEADER_BYTE, MODEL_HEADERS);
    model_deliver(payload, length - skipped);
    return 0;
}

static ssize_t model_send(struct fid_ep *ep, const void *start, size_t length, void *desc, fi_addr_t to,
                          void *context) {
    ssize_t result = model_transmit(start, length, model.max_payload, 1);
    (void)ep, (void)desc, (void)to;
    if (!result) model_complete(context, length, 0);
    return result;
}

static ssize_t model_inject(struct fid_ep *ep, const void *start, size_t length, fi_addr_t to) {
    (void)ep, (void)to;
    return model_transmit(start, length, MODEL_INJECT, 0);
}

static ssize_t model_recv(struct fid_ep *ep, void *start, size_t length, void *desc, fi_addr_t from,
                          void *context) {
    struct model_receive receive = {(char *)start, length, context};
    (void)ep, (void)desc, (void)from;
    if (length < model.prefix) return -FI_EINVAL;
    if (model.posted == MODEL_QUEUE) return -FI_EAGAIN;
    model.receives[model.posted++] = receive;
    return 0;
}

/* The format is FI_CQ_FORMAT_MSG. */
static ssize_t model_read(struct fid_cq *cq, void *entries, size_t count) {
    struct fi_cq_msg_entry *entry = (struct fi_cq_msg_entry *)entries;
    (void)cq, (void)count;
    if (!model.completed) return -FI_EAGAIN;
    if (model.completions[0].error) return -FI_EAVAIL;
    struct model_completion completion = model_take_completion();
    entry->op_context = completion.context;
    entry->flags = 0;
    entry->len = completion.length;
    return 1;
}

static ssize_t model_readerr(struct fid_cq *cq, struct fi_cq_err_entry *entry, uint64_t flags) {
    (void)cq, (void)flags;
    if (!model.completed || !model.completions[0].error) return model_is_1_0() ? 0 : -FI_EAGAIN;
    struct model_completion completion = model_take_completion();
    entry->op_context = completion.context;
    entry->flags = 0;
    entry->err = model.library < FI_VERSION(1, 2) ? FI_EIO : completion.error;
    entry->prov_errno = completion.error;
    return model_is_1_0() ? MODEL_OLDEST_ENTRY : 1;
}

/* Starts afresh as that release of libfabric. */
static void model_reset(uint32_t library) {
    memset(&model, 0, sizeof model);
    model.library = library;
    model.msg_ops.send = model_send;
    model.msg_ops.inject = model_inject;
    model.msg_ops.recv = model_recv;
    model.cq_ops.read = model_read;
    model.cq_ops.readerr = model_readerr;
    model.ep.msg = &model.msg_ops;
    model.cq.ops = &model.cq_ops;
}

uint32_t fi_version(void) { return model.library; }

/* Answers as to hints that offer FI_MSG_PREFIX, and sets the endpoint up to match. Fields that the
 * release lacks are cut off or left unset, so valgrind sees any use of one.
 */
int fi_getinfo(uint32_t api, const char *node, const char *service, uint64_t flags, const struct fi_info *hints,
               struct fi_info **out) {
    static char provider[] = "usnic";
    (void)node, (void)service, (void)flags, (void)hints;
    if (model_is_1_0()) api = model.library;
    if (api > model.library) return -FI_ENOSYS;
    int counts_prefix = api >= FI_VERSION(1, 3), records_api = model.library >= FI_VERSION(1, 5);
    model.prefix = model_is_1_0() || api > FI_VERSION(1, 0) ? MODEL_PREFIX : 0;
    model.max_payload = MODEL_MTU - (counts_prefix ? 28 : 42);

    size_t info_size = model.library < FI_VERSION(1, 7) ? (size_t)MODEL_OLDEST_INFO : sizeof(struct fi_info);
    struct fi_info *info = (struct fi_info *)calloc(1, info_size);
    info->tx_attr = (struct fi_tx_attr *)calloc(1, sizeof *info->tx_attr);
    info->rx_attr = (struct fi_rx_attr *)calloc(1, sizeof *info->rx_attr);
    info->ep_attr = (struct fi_ep_attr *)calloc(1, sizeof *info->ep_attr);
    info->fabric_attr = (struct fi_fabric_attr *)malloc(sizeof *info->fabric_attr);
    info->mode = model.prefix ? FI_MSG_PREFIX : 0;
    info->tx_attr->mode = info->rx_attr->mode = FI_MSG_PREFIX;
    info->tx_attr->inject_size = MODEL_INJECT;
    info->ep_attr->type = FI_EP_DGRAM;
    info->ep_attr->msg_prefix_size = MODEL_PREFIX;
    info->ep_attr->max_msg_size = model.max_payload + (counts_prefix ? model.prefix : 0);
    info->fabric_attr->prov_name = provider;
    if (records_api) info->fabric_attr->api_version = api;
    *out = info;
    return 0;
}

void fi_freeinfo(struct fi_info *info) {
    free(info->tx_attr);
    free(info->rx_attr);
    free(info->ep_attr);
    free(info->fabric_attr);
    free(info);
}

#endif
