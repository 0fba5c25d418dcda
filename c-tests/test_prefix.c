/* The API version to request, each provider's offsets, lengths at their limits, and bad input.
 * Headers: libfabric
 */
#include <nicsel.h>
#include <rdma/fabric.h>

#include "check.h"

#define V(major, minor) FI_VERSION(major, minor)

enum { IN_INFO = 1, IN_TX = 2, IN_RX = 4, EVERYWHERE = 7 };

static struct fi_info info;
static struct fi_tx_attr tx;
static struct fi_rx_attr rx;
static struct fi_ep_attr ep;
static struct fi_fabric_attr fabric;
static nicsel_prefix prefix;
static char buffer[2048];

static void describe(const char *provider, int marked, size_t prefix_size) {
    info.tx_attr = &tx;
    info.rx_attr = &rx;
    info.ep_attr = &ep;
    info.fabric_attr = &fabric;
    info.mode = FI_CONTEXT | (marked & IN_INFO ? FI_MSG_PREFIX : 0);
    tx.mode = marked & IN_TX ? FI_MSG_PREFIX : 0;
    rx.mode = marked & IN_RX ? FI_MSG_PREFIX : 0;
    tx.inject_size = 128;
    ep.type = FI_EP_DGRAM;
    ep.msg_prefix_size = prefix_size;
    ep.max_msg_size = 1000;
    fabric.prov_name = (char *)provider;
    prefix.struct_size = sizeof prefix;
}

static void the_requested_version_is_one_that_the_library_accepts(void) {
    const uint32_t compiled_running_requested[][3] = {
        {V(1, 0), V(1, 0), V(1, 0)},   {V(1, 0), V(1, 1), V(1, 1)},   {V(1, 0), V(2, 6), V(1, 1)},
        {V(1, 17), V(1, 0), V(1, 0)},  {V(1, 17), V(1, 4), V(1, 4)},  {V(1, 17), V(2, 6), V(1, 17)},
        {V(2, 6), V(1, 17), V(1, 17)}, {V(1, 17), V(3, 0), V(1, 17)},
    };
    uint32_t api = 7;
    CHECK_INT(nicsel_fi_version_choose(V(1, 17), 0, &api), NICSEL_ERR_ARGUMENT);
    CHECK_INT(nicsel_fi_version_choose(17, V(1, 17), &api), NICSEL_ERR_ARGUMENT);
    CHECK_CONTAINS(nicsel_last_error(), "compiled_version is 0.17");
    CHECK_INT(api, 7);
    CHECK_INT(nicsel_fi_version_choose(V(1, 17), V(1, 17), NULL), NICSEL_ERR_ARGUMENT);
    for (size_t i = 0; i < sizeof compiled_running_requested / sizeof *compiled_running_requested; i++) {
        const uint32_t *row = compiled_running_requested[i];
        CHECK_INT(nicsel_fi_version_choose(row[0], row[1], &api), NICSEL_OK);
        CHECK_INT(api, row[2]);
    }
}

#define CHECK_SPAN(call, offset, bytes) \
    do { \
        nicsel_span span = {NULL, 0}; \
        CHECK_INT(call, NICSEL_OK); \
        CHECK_INT((char *)span.start - buffer, offset); \
        CHECK_INT(span.length, bytes); \
    } while (0)

/* For a payload of 100 bytes, and a capacity of 1000. */
static void each_provider_gets_its_offsets(void) {
    const struct {
        const char *provider;
        uint32_t library;
        int marked;
        size_t prefix_size, payload_at, send_at, send_length, recv_at, recv_length, completion_length;
    } rows[] = {
        {"usnic", V(1, 0), EVERYWHERE, 64, 64, 64, 100, 0, 1064, 142},
        {"usnic", V(1, 1), EVERYWHERE, 64, 64, 0, 164, 0, 1064, 164},
        {"usnic", V(1, 1), IN_INFO | IN_RX, 64, 64, 0, 164, 0, 1064, 164},
        {"usnic", V(1, 1), IN_TX | IN_RX, 64, 0, 0, 100, 0, 1000, 100},
        {"verbs", V(1, 17), IN_INFO | IN_RX, 40, 40, 40, 100, 0, 1040, 140},
        {"efa", V(2, 6), EVERYWHERE, 40, 40, 0, 140, 0, 1040, 140},
        {"efa", V(2, 6), 0, 40, 0, 0, 100, 0, 1000, 100},
        {"udp", V(1, 17), 0, 0, 0, 0, 100, 0, 1000, 100},
        {"another", V(1, 17), IN_INFO, 8, 8, 0, 108, 0, 1008, 108},
        {"another", V(1, 17), IN_INFO | IN_TX, 8, 8, 0, 108, 8, 1000, 100},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        printf("row %zu\n", i);
        describe(rows[i].provider, rows[i].marked, rows[i].prefix_size);
        CHECK_INT(nicsel_prefix_init(&info, rows[i].library, &prefix), NICSEL_OK);
        CHECK_SPAN(nicsel_send_prepare(&prefix, buffer, 100, &span), rows[i].send_at, rows[i].send_length);
        CHECK_SPAN(nicsel_inject_prepare(&prefix, buffer, 100, &span), rows[i].send_at, rows[i].send_length);
        CHECK_SPAN(nicsel_recv_prepare(&prefix, buffer, 1000, &span), rows[i].recv_at, rows[i].recv_length);
        CHECK_SPAN(nicsel_payload_locate(&prefix, buffer, rows[i].completion_length, &span), rows[i].payload_at, 100);
        CHECK_INT(prefix.max_payload, 1000);
    }
}

static void efas_reliable_endpoints_serve_only_without_a_prefix(void) {
    describe("efa", EVERYWHERE, 192);
    ep.type = FI_EP_RDM;
    CHECK_INT(nicsel_prefix_init(&info, V(1, 22), &prefix), NICSEL_ERR_UNSUPPORTED);
    CHECK_CONTAINS(nicsel_last_error(), "leave FI_MSG_PREFIX out");

    /* The efa-direct fabric answers the offer with a size of 0. */
    ep.msg_prefix_size = 0;
    CHECK_INT(nicsel_prefix_init(&info, V(2, 6), &prefix), NICSEL_OK);
    CHECK_SPAN(nicsel_payload_locate(&prefix, buffer, 1000, &span), 0, 1000);

    describe("efa", 0, 192);
    ep.type = FI_EP_RDM;
    CHECK_INT(nicsel_prefix_init(&info, V(1, 22), &prefix), NICSEL_OK);
    CHECK_SPAN(nicsel_payload_locate(&prefix, buffer, 1000, &span), 0, 1000);
}

static void lengths_are_reported_and_never_wrapped(void) {
    nicsel_span untouched = {NULL, 7};
    describe("efa", EVERYWHERE, 40);
    ep.max_msg_size = SIZE_MAX;
    CHECK_INT(nicsel_prefix_init(&info, V(1, 17), &prefix), NICSEL_OK);
    CHECK_SPAN(nicsel_send_prepare(&prefix, buffer, SIZE_MAX - 40, &span), 0, SIZE_MAX);
    CHECK_SPAN(nicsel_recv_prepare(&prefix, buffer, SIZE_MAX - 40, &span), 0, SIZE_MAX);
    CHECK_SPAN(nicsel_inject_prepare(&prefix, buffer, 128, &span), 0, 168);
    CHECK_SPAN(nicsel_payload_locate(&prefix, buffer, 40, &span), 40, 0);
    CHECK_INT(nicsel_send_prepare(&prefix, buffer, SIZE_MAX - 39, &untouched), NICSEL_ERR_LENGTH);
    CHECK_INT(nicsel_recv_prepare(&prefix, buffer, SIZE_MAX - 39, &untouched), NICSEL_ERR_LENGTH);
    CHECK_INT(nicsel_inject_prepare(&prefix, buffer, 129, &untouched), NICSEL_ERR_LENGTH);
    CHECK_INT(nicsel_payload_locate(&prefix, buffer, 39, &untouched), NICSEL_ERR_LENGTH);
    CHECK(untouched.start == NULL && untouched.length == 7);
}

#define CHECK_REFUSED(change, library, status, message) \
    do { \
        describe("usnic", EVERYWHERE, 64); \
        prefix.payload_offset = 7; \
        change; \
        CHECK_INT(nicsel_prefix_init(&info, library, &prefix), status); \
        CHECK_CONTAINS(nicsel_last_error(), message); \
        CHECK_INT(prefix.payload_offset, 7); \
    } while (0)

static void bad_input_gets_a_status_that_names_it(void) {
    CHECK_REFUSED(info.tx_attr = NULL, V(1, 17), NICSEL_ERR_ARGUMENT, "tx_attr is NULL");
    CHECK_REFUSED(info.rx_attr = NULL, V(1, 17), NICSEL_ERR_ARGUMENT, "rx_attr is NULL");
    CHECK_REFUSED(info.ep_attr = NULL, V(1, 17), NICSEL_ERR_ARGUMENT, "ep_attr is NULL");
    CHECK_REFUSED(info.fabric_attr = NULL, V(1, 17), NICSEL_ERR_ARGUMENT, "fabric_attr is NULL");
    CHECK_REFUSED(fabric.prov_name = NULL, V(1, 17), NICSEL_ERR_ARGUMENT, "prov_name is NULL");
    CHECK_REFUSED(ep.msg_prefix_size = 40, V(1, 0), NICSEL_ERR_ARGUMENT, "msg_prefix_size is 40");
    CHECK_REFUSED(ep.max_msg_size = 63, V(1, 17), NICSEL_ERR_ARGUMENT, "max_msg_size is 63");
    CHECK_REFUSED(prefix.struct_size = 0, V(1, 17), NICSEL_ERR_ARGUMENT, "struct_size is 0");
    CHECK_REFUSED((void)0, 0, NICSEL_ERR_ARGUMENT, "fi_version is 0.0");
    CHECK_REFUSED((void)0, V(3, 0), NICSEL_ERR_UNSUPPORTED, "libfabric 3.0");
    CHECK_INT(nicsel_prefix_init(NULL, V(1, 17), &prefix), NICSEL_ERR_ARGUMENT);
    CHECK_INT(nicsel_prefix_init(&info, V(1, 17), NULL), NICSEL_ERR_ARGUMENT);
}

int main(void) {
    the_requested_version_is_one_that_the_library_accepts();
    each_provider_gets_its_offsets();
    efas_reliable_endpoints_serve_only_without_a_prefix();
    lengths_are_reported_and_never_wrapped();
    bad_input_gets_a_status_that_names_it();
    return 0;
}
