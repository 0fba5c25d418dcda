/* The worked example against the usnic model: damaged packets cost no receive buffer.
 * Headers: libfabric
 */
#include "../examples/usnic_loop.c"

#include "payload.h"
#include "usnic_model.h"

enum { RECEIVES = 8, DAMAGED = 10000 };

static struct channel channel;
static size_t expected_length;
static unsigned seed, delivered, sent;

static void on_message(const void *payload, size_t length) {
    CHECK_INT(length, expected_length);
    CHECK(payload_matches(payload, length, seed));
    delivered++;
}

static void on_sent(struct segment *segment) {
    CHECK(!segment->is_receive);
    sent++;
}

/* Returns what ended the progress loop. */
static ssize_t transmit(struct segment *segment, size_t length, int damage) {
    ssize_t result;
    expected_length = length;
    payload_fill(segment->buffer + channel.prefix.payload_offset, length, ++seed);
    model.next_error = damage;
    CHECK_INT(channel_send(&channel, segment, length, 0), 0);
    while ((result = channel_progress(&channel)) == 0) continue;
    return result;
}

static void check_each_is_posted_once(const struct segment *receives) {
    CHECK_INT(model.posted, RECEIVES);
    for (int i = 0; i < RECEIVES; i++) {
        int times = 0;
        for (int slot = 0; slot < model.posted; slot++) times += model.receives[slot].context == &receives[i];
        CHECK_INT(times, 1);
    }
}

static void run(uint32_t library) {
    struct segment segments[RECEIVES + 1], *send = &segments[RECEIVES];
    model_reset(library);
    CHECK_INT(channel_init(&channel, NULL), 0);
    CHECK_INT(channel.prefix.payload_offset, MODEL_PREFIX);
    channel.ep = &model.ep;
    channel.cq = &model.cq;
    channel.on_message = on_message;
    channel.on_sent = on_sent;
    channel.damaged_packets = delivered = sent = 0;
    for (int i = 0; i <= RECEIVES; i++) {
        segments[i].is_receive = i < RECEIVES;
        segments[i].buffer = (char *)malloc(channel.prefix.payload_offset + channel.prefix.max_payload);
        if (segments[i].is_receive) CHECK_INT(channel_post_receive(&channel, &segments[i]), 0);
    }

    for (int i = 0; i < DAMAGED; i++) {
        CHECK_INT(transmit(send, i % 200, i % 2 ? FI_ECRC : FI_ETRUNC), -FI_EAGAIN);
        CHECK_INT(transmit(send, i % 200, 0), -FI_EAGAIN);
    }
    CHECK_INT(channel.damaged_packets, DAMAGED);
    CHECK_INT(delivered, DAMAGED);
    CHECK_INT(sent, 2 * DAMAGED);
    CHECK_INT(model.dropped, 0);
    check_each_is_posted_once(segments);

    CHECK_INT(transmit(send, channel.prefix.max_payload, 0), -FI_EAGAIN);
    CHECK_INT(delivered, DAMAGED + 1);
    CHECK_INT(channel_send(&channel, send, channel.prefix.max_payload + 1, 0), -FI_EMSGSIZE);
    /* As when another thread took the entry. */
    CHECK_INT(channel_handle_error(&channel), 0);
    CHECK_INT(transmit(send, 1, FI_EOTHER), -FI_EIO);

    for (int i = 0; i <= RECEIVES; i++) free(segments[i].buffer);
    fi_freeinfo(channel.info);
}

int main(void) {
    run(FI_VERSION(1, 0));
    run(FI_VERSION(1, 1));
    run(FI_VERSION(1, 2));
    run(FI_VERSION(2, 6));
    return 0;
}
