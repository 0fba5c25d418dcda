/* The prefix and error handling of Open MPI's usnic BTL, for any release of libfabric.
 *
 * It replaces the libfabric version tests in the component's initialisation, the sums with
 * prefix_send_offset where segments and ACKs are posted, and the handler of completion errors.
 */
#include <nicsel.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <stdio.h>
#include <string.h>

struct segment {
    int is_receive;
    char *buffer; /* prefix.payload_offset + prefix.max_payload bytes */
};

struct channel {
    struct fi_info *info;
    nicsel_prefix prefix;
    struct fid_ep *ep;
    struct fid_cq *cq; /* FI_CQ_FORMAT_MSG */
    void (*on_message)(const void *payload, size_t length);
    void (*on_sent)(struct segment *segment);
    unsigned long damaged_packets;
};

/* The caller then opens `ep` and `cq` from `info`, and frees any `info` that it was given. */
int channel_init(struct channel *channel, const struct fi_info *hints) {
    uint32_t api, compiled = FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION);
    if (nicsel_fi_version_choose(compiled, fi_version(), &api)) return -FI_ENOSYS;
    int result = fi_getinfo(api, NULL, NULL, 0, hints, &channel->info);
    if (result) return result;
    channel->prefix.struct_size = sizeof channel->prefix;
    return nicsel_prefix_init(channel->info, fi_version(), &channel->prefix) ? -FI_EINVAL : 0;
}

/* The payload is at segment->buffer + prefix.payload_offset. */
ssize_t channel_send(struct channel *channel, struct segment *segment, size_t length, fi_addr_t peer) {
    nicsel_span span;
    if (nicsel_send_prepare(&channel->prefix, segment->buffer, length, &span)) return -FI_EMSGSIZE;
    return fi_send(channel->ep, span.start, span.length, NULL, peer, segment);
}

ssize_t channel_post_receive(struct channel *channel, struct segment *segment) {
    const nicsel_prefix *prefix = &channel->prefix;
    nicsel_span span;
    if (nicsel_recv_prepare(prefix, segment->buffer, prefix->max_payload, &span)) return -FI_EMSGSIZE;
    return fi_recv(channel->ep, span.start, span.length, NULL, FI_ADDR_UNSPEC, segment);
}

static ssize_t channel_handle_error(struct channel *channel) {
    struct fi_cq_err_entry entry;
    const char *cause;
    memset(&entry, 0, sizeof entry); /* err_data and err_data_size are inputs too. */
    ssize_t count = nicsel_readerr_normalize(fi_cq_readerr(channel->cq, &entry, 0));
    if (count <= 0) return count;
    nicsel_fault fault = nicsel_cq_error_classify(channel->info->fabric_attr->prov_name, &entry, &cause);
    if (fault != NICSEL_FAULT_REPOST) {
        fprintf(stderr, "usnic: %s\n", cause);
        return -FI_EIO;
    }
    struct segment *segment = (struct segment *)entry.op_context;
    channel->damaged_packets++;
    return segment && segment->is_receive ? channel_post_receive(channel, segment) : 0;
}

/* Handles one completion. Returns 0, -FI_EAGAIN if none is waiting, or the channel's failure. */
ssize_t channel_progress(struct channel *channel) {
    struct fi_cq_msg_entry entry;
    nicsel_span payload;
    ssize_t count = fi_cq_read(channel->cq, &entry, 1);
    if (count == -FI_EAVAIL) return channel_handle_error(channel);
    if (count <= 0) return count ? count : -FI_EAGAIN;
    struct segment *segment = (struct segment *)entry.op_context;
    if (!segment->is_receive) {
        channel->on_sent(segment);
        return 0;
    }
    if (nicsel_payload_locate(&channel->prefix, segment->buffer, entry.len, &payload) == NICSEL_OK)
        channel->on_message(payload.start, payload.length);
    return channel_post_receive(channel, segment);
}
