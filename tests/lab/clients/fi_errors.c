/* fi_errors PROVIDER rdm|dgram ADDRESS: an endpoint bound to ADDRESS provokes real completion errors
 * on itself, and fails unless nicsel classifies them rightly.
 * Needs: nicsel libfabric
 */
#include "fi_scenarios.h"

/* Soft-RoCE reports a short datagram receive as a verbs status, which libfabric passes on. */
static void check_short_datagram_receive(struct endpoint *endpoint) {
    CHECK_INT(provoke_truncation(endpoint), NICSEL_FAULT_LOCAL);
    CHECK_INT(endpoint->receive.err, FI_EIO);
    CHECK_CONTAINS(endpoint->receive.cause, "short receive");
    printf("> FI_EIO, prov_errno %d: %s\n", endpoint->receive.prov_errno, endpoint->receive.cause);
}

int main(int argc, char **argv) {
    if (argc != 4) return fputs("usage: fi_errors PROVIDER rdm|dgram ADDRESS\n", stderr), 2;
    enum fi_ep_type type = strcmp(argv[2], "dgram") ? FI_EP_RDM : FI_EP_DGRAM;
    struct endpoint endpoint;
    check_libfabric_major();
    struct fi_info *info = endpoint_find(argv[1], type, argv[3]);
    endpoint_open(&endpoint, info);
    check_round_trip(&endpoint, 100);
    if (type == FI_EP_RDM)
        check_truncation_and_cancellation(&endpoint);
    else
        check_short_datagram_receive(&endpoint);
    endpoint_close(&endpoint);
    fi_freeinfo(info);
    return 0;
}
