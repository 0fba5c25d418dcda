/* What the libfabric tests do to an endpoint that sends to itself, on the host and in the lab. */
#ifndef FI_TEST_SCENARIOS_H
#define FI_TEST_SCENARIOS_H

#include "payload.h"
#include "fi_endpoint.h"

static inline void send_to_self(struct endpoint *endpoint, size_t length) {
    static char payload[ENDPOINT_CAPACITY];
    CHECK(length <= sizeof payload);
    payload_fill(payload, length, length);
    endpoint_post_send(endpoint, endpoint->self, payload, length);
}

static inline void check_payload_arrives(struct endpoint *endpoint, size_t length) {
    nicsel_span payload = endpoint_wait_for_payload(endpoint);
    CHECK_INT(payload.length, length);
    CHECK(payload_matches(payload.start, length, length));
}

/* The receive has no byte to spare. */
static inline void check_round_trip(struct endpoint *endpoint, size_t length) {
    endpoint_post_receive(endpoint, length);
    send_to_self(endpoint, length);
    CHECK_INT(endpoint_wait(endpoint, &endpoint->send), NICSEL_FAULT_NONE);
    check_payload_arrives(endpoint, length);
}

/* Sends 100 bytes into 16, and returns the class of the receive. */
static inline nicsel_fault provoke_truncation(struct endpoint *endpoint) {
    endpoint_post_receive(endpoint, 16);
    send_to_self(endpoint, 100);
    endpoint_wait(endpoint, &endpoint->send);
    return endpoint_wait(endpoint, &endpoint->receive);
}

static inline nicsel_fault provoke_cancellation(struct endpoint *endpoint) {
    endpoint_post_receive(endpoint, 16);
    CHECK_FI(fi_cancel(&endpoint->ep->fid, &endpoint->receive));
    return endpoint_wait(endpoint, &endpoint->receive);
}

/* On a reliable endpoint, untagged and tagged. It must still carry data afterwards. */
static inline void check_truncation_and_cancellation(struct endpoint *endpoint) {
    for (endpoint->tagged = 0; endpoint->tagged <= 1; endpoint->tagged++) {
        CHECK_INT(provoke_truncation(endpoint), NICSEL_FAULT_TRUNCATED);
        CHECK_INT(endpoint->receive.err, FI_ETRUNC);
        CHECK_INT(provoke_cancellation(endpoint), NICSEL_FAULT_CANCELLED);
        CHECK_INT(endpoint->receive.err, FI_ECANCELED);
        check_round_trip(endpoint, 100);
    }
    endpoint->tagged = 0;
}

#endif
