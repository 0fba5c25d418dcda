/* fi_prefix ADDRESS: a verbs datagram endpoint bound to ADDRESS, with its real 40-byte prefix, sends
 * itself payloads at the edges of what nicsel allows.
 * Needs: nicsel libfabric
 */
#include "fi_scenarios.h"

static void check_inject(struct endpoint *endpoint, size_t length) {
    nicsel_span span;
    endpoint_post_receive(endpoint, length);
    payload_fill(endpoint->send.buffer + endpoint->prefix.payload_offset, length, length);
    CHECK_INT(nicsel_inject_prepare(&endpoint->prefix, endpoint->send.buffer, length, &span), NICSEL_OK);
    CHECK_FI(fi_inject(endpoint->ep, span.start, span.length, endpoint->self));
    check_payload_arrives(endpoint, length);
}

int main(int argc, char **argv) {
    if (argc != 2) return fputs("usage: fi_prefix ADDRESS\n", stderr), 2;
    struct endpoint endpoint;
    const nicsel_prefix *prefix = &endpoint.prefix;
    check_libfabric_major();
    struct fi_info *info = endpoint_find("verbs", FI_EP_DGRAM, argv[1]);
    endpoint_open(&endpoint, info);
    printf("> libfabric %u.%u: max_msg_size %zu, largest payload %zu, largest inject %zu\n", FI_MAJOR(fi_version()),
           FI_MINOR(fi_version()), info->ep_attr->max_msg_size, prefix->max_payload, prefix->max_inject_payload);
    CHECK_INT(prefix->payload_offset, 40);
    check_round_trip(&endpoint, 0);
    check_round_trip(&endpoint, 1);
    check_round_trip(&endpoint, prefix->max_payload);
    check_inject(&endpoint, 1);
    check_inject(&endpoint, prefix->max_inject_payload);
    endpoint_close(&endpoint);
    fi_freeinfo(info);
    return 0;
}
