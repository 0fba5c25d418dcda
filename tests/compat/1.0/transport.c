/* A client of release 1.0 that chooses from each library's list, frames a message and classifies errors. */
#include <infiniband/verbs.h>
#include <rdma/fabric.h>
#include <rdma/fi_eq.h>
#include <rdma/fi_errno.h>

#include "client.h"

#define RUNNING FI_VERSION(1, 17)
enum { PREFIX = 48, LONGEST = 1000 };

static struct fi_tx_attr tx = {.mode = FI_MSG_PREFIX, .inject_size = 128};
static struct fi_rx_attr rx = {.mode = FI_MSG_PREFIX};
static struct fi_ep_attr ep = {.type = FI_EP_RDM, .msg_prefix_size = PREFIX, .max_msg_size = LONGEST};
static struct fi_domain_attr domain = {.name = "mlx5_6"};
static struct fi_fabric_attr fabric = {.name = "IB-0xfe80000000000000", .prov_name = "verbs", .api_version = RUNNING};
static struct fi_info info = {
    .mode = FI_MSG_PREFIX, .tx_attr = &tx, .rx_attr = &rx, .ep_attr = &ep, .domain_attr = &domain, .fabric_attr = &fabric};

static void chooses_from_lists(void) {
    static struct ibv_device dead = {.name = "mlx5_0"}, live = {.name = "mlx5_6"};
    struct ibv_device *devices[] = {&dead, &live, NULL};
    nicsel_config *config;
    CHECK_OK(nicsel_config_new(&config));
    CHECK_OK(nicsel_config_set(config, "example", "gpu-node"));
    nicsel_context *context = context_from(config);
    nicsel_request *request = new_struct(sizeof *request);
    request->gpu = "6";

    nicsel_selection *selection;
    CHECK_OK(nicsel_select_ibv_device(context, request, devices, &selection));
    CHECK(nicsel_selection_nic(selection, 0)->ibv_device == &live);
    nicsel_selection_free(selection);

    struct fi_info *entry;
    CHECK_OK(nicsel_select_fi_info(context, request, &info, RUNNING, &entry, &selection));
    CHECK(entry == &info && nicsel_selection_nic(selection, 0)->fi_info == &info);
    nicsel_selection_free(selection);
    nicsel_context_free(context);
}

static void frames_a_message(void) {
    static char buffer[PREFIX + LONGEST];
    uint32_t api_version;
    nicsel_span span;
    CHECK_OK(nicsel_fi_version_choose(FI_VERSION(2, 0), RUNNING, &api_version));
    CHECK_INT(api_version, RUNNING);

    nicsel_prefix *prefix = new_struct(sizeof *prefix);
    CHECK_OK(nicsel_prefix_init(&info, RUNNING, prefix));
    CHECK_INT(prefix->struct_size, sizeof *prefix);
    CHECK_OK(nicsel_send_prepare(prefix, buffer, 10, &span));
    CHECK(span.start == buffer && span.length == PREFIX + 10);
    CHECK_OK(nicsel_inject_prepare(prefix, buffer, 10, &span));
    CHECK_INT(nicsel_inject_prepare(prefix, buffer, tx.inject_size + 1, &span), NICSEL_ERR_LENGTH);
    CHECK_OK(nicsel_recv_prepare(prefix, buffer, 100, &span));
    CHECK(span.start == buffer && span.length == PREFIX + 100);
    CHECK_OK(nicsel_payload_locate(prefix, buffer, PREFIX + 10, &span));
    CHECK(span.start == buffer + PREFIX && span.length == 10);
}

static void classifies_errors(void) {
    const struct fi_cq_err_entry entry = {.flags = FI_MSG | FI_RECV, .err = FI_ECANCELED};
    CHECK_INT(nicsel_readerr_normalize(-FI_EAGAIN), 0);
    CHECK_INT(nicsel_cq_error_classify("tcp", &entry, NULL), NICSEL_FAULT_CANCELLED);
    CHECK_INT(nicsel_wc_status_classify(IBV_WC_RETRY_EXC_ERR, NULL), NICSEL_FAULT_PEER_LOST);
}

int main(void) {
    chooses_from_lists();
    frames_a_message();
    classifies_errors();
    return 0;
}
