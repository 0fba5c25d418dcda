/* nicsel's offsets carry payloads through the usnic model, and the wrong version's offsets do not.
 * Headers: libfabric
 */
#include <nicsel.h>

#include "payload.h"
#include "usnic_model.h"

enum { SLACK = 64, SEED = 5 };
enum how { SEND, INJECT };

static char send_area[SLACK + MODEL_PREFIX + MODEL_MTU], recv_buffer[MODEL_PREFIX + MODEL_MTU];
static char *const send_buffer = send_area + SLACK;

/* The model plays `library`, and nicsel is told that it is `claimed`. */
static nicsel_prefix start(uint32_t library, uint32_t api, uint32_t claimed) {
    struct fi_info *info;
    nicsel_prefix prefix;
    prefix.struct_size = sizeof prefix;
    model_reset(library);
    CHECK_INT(fi_getinfo(api, NULL, NULL, 0, NULL, &info), 0);
    CHECK_INT(nicsel_prefix_init(info, claimed, &prefix), NICSEL_OK);
    fi_freeinfo(info);
    return prefix;
}

static nicsel_span carry(const nicsel_prefix *prefix, size_t length, enum how how) {
    nicsel_span span;
    struct fi_cq_msg_entry received, sent;
    memset(send_area, 0, sizeof send_area);
    memset(recv_buffer, 0, sizeof recv_buffer);
    payload_fill(send_buffer + prefix->payload_offset, length, SEED);
    CHECK_INT(nicsel_recv_prepare(prefix, recv_buffer, prefix->max_payload, &span), NICSEL_OK);
    CHECK_INT(fi_recv(&model.ep, span.start, span.length, NULL, 0, recv_buffer), 0);
    if (how == INJECT) {
        CHECK_INT(nicsel_inject_prepare(prefix, send_buffer, length, &span), NICSEL_OK);
        CHECK_INT(fi_inject(&model.ep, span.start, span.length, 0), 0);
    } else {
        CHECK_INT(nicsel_send_prepare(prefix, send_buffer, length, &span), NICSEL_OK);
        CHECK_INT(fi_send(&model.ep, span.start, span.length, NULL, 0, send_buffer), 0);
    }
    CHECK_INT(fi_cq_read(&model.cq, &received, 1), 1);
    CHECK_INT(fi_cq_read(&model.cq, &sent, 1), how == SEND ? 1 : -FI_EAGAIN);
    CHECK_INT(nicsel_payload_locate(prefix, recv_buffer, received.len, &span), NICSEL_OK);
    return span;
}

static void check_intact(const nicsel_prefix *prefix, size_t length, enum how how) {
    nicsel_span payload = carry(prefix, length, how);
    CHECK_INT(payload.length, length);
    CHECK(payload_matches(payload.start, length, SEED));
    CHECK_INT(send_buffer[-1], 0);
}

static void payloads_survive(uint32_t library, uint32_t api, size_t room, size_t largest) {
    nicsel_prefix prefix = start(library, api, library);
    const size_t lengths[] = {0, 1, 41, 42, 63, 64, 100, MODEL_INJECT};
    CHECK_INT(prefix.payload_offset, room);
    CHECK_INT(prefix.max_payload, largest);
    CHECK_INT(prefix.max_inject_payload, MODEL_INJECT);
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        check_intact(&prefix, lengths[i], SEND);
        check_intact(&prefix, lengths[i], INJECT);
    }
    check_intact(&prefix, largest, SEND);
}

static void the_old_rule_on_1_1_loses_the_first_64_bytes(void) {
    nicsel_prefix prefix = start(FI_VERSION(1, 1), FI_VERSION(1, 1), FI_VERSION(1, 0));
    nicsel_span payload = carry(&prefix, 100, SEND);
    CHECK(payload.length != 100 && !payload_matches(payload.start, 36, SEED));
    CHECK(payload_matches(payload.start, 36, SEED + 64 * 7));
}

static void the_new_rule_on_1_0_adds_64_bytes_and_writes_before_the_buffer(void) {
    nicsel_prefix prefix = start(FI_VERSION(1, 0), FI_VERSION(1, 0), FI_VERSION(1, 1));
    nicsel_span payload = carry(&prefix, 100, SEND);
    CHECK(payload.length != 100 && !payload_matches(payload.start, 100, SEED));
    CHECK(payload_matches((char *)payload.start + 64, 100, SEED));
    CHECK_INT((unsigned char)send_buffer[-42], MODEL_HEADER_BYTE);
}

int main(void) {
    payloads_survive(FI_VERSION(1, 0), FI_VERSION(1, 0), 64, 8958);
    payloads_survive(FI_VERSION(1, 0), FI_VERSION(1, 1), 64, 8958);
    payloads_survive(FI_VERSION(1, 1), FI_VERSION(1, 1), 64, 8958);
    payloads_survive(FI_VERSION(1, 1), FI_VERSION(1, 0), 0, 8958);
    payloads_survive(FI_VERSION(1, 2), FI_VERSION(1, 2), 64, 8958);
    payloads_survive(FI_VERSION(1, 3), FI_VERSION(1, 3), 64, 8972);
    /* 1.3 and 1.4 do not record the request, so nicsel gives up 64 bytes to be safe. */
    payloads_survive(FI_VERSION(1, 4), FI_VERSION(1, 1), 64, 8958 - 64);
    payloads_survive(FI_VERSION(1, 5), FI_VERSION(1, 1), 64, 8958);
    payloads_survive(FI_VERSION(2, 6), FI_VERSION(1, 0), 0, 8958);
    payloads_survive(FI_VERSION(2, 6), FI_VERSION(1, 4), 64, 8972);
    the_old_rule_on_1_1_loses_the_first_64_bytes();
    the_new_rule_on_1_0_adds_64_bytes_and_writes_before_the_buffer();
    return 0;
}
