/* Every mistake of a caller gets a status and a sentence. */
#include "selection.h"

static void null_pointers(nicsel_context *context) {
    nicsel_config *config = config_for("gpu-node");
    nicsel_selection *selection = (nicsel_selection *)config;
    CHECK_FAILS(nicsel_config_new(NULL), NICSEL_ERR_ARGUMENT, "config is NULL");
    CHECK_FAILS(nicsel_config_set(NULL, "rails", "1"), NICSEL_ERR_ARGUMENT, "config is NULL");
    CHECK_FAILS(nicsel_config_set(config, NULL, "1"), NICSEL_ERR_ARGUMENT, "name is NULL");
    CHECK_FAILS(nicsel_config_set(config, "rials", NULL), NICSEL_ERR_SETTING, "rials");
    CHECK_FAILS(nicsel_config_set_topology(config, NULL, 5), NICSEL_ERR_ARGUMENT, "text is NULL");
    CHECK_FAILS(nicsel_config_set_log(NULL, NULL, NULL), NICSEL_ERR_ARGUMENT, "config is NULL");
    CHECK_FAILS(nicsel_config_add_port(config, NULL), NICSEL_ERR_ARGUMENT, "port is NULL");
    CHECK_FAILS(nicsel_context_new(config, NULL), NICSEL_ERR_ARGUMENT, "context is NULL");
    CHECK_FAILS(nicsel_context_refresh(NULL), NICSEL_ERR_ARGUMENT, "context is NULL");
    CHECK_FAILS(nicsel_select(context, NULL, NULL), NICSEL_ERR_ARGUMENT, "selection is NULL");
    CHECK_FAILS(nicsel_select_ibv_device(context, NULL, NULL, &selection), NICSEL_ERR_ARGUMENT, "list is NULL");
    CHECK(!selection);
    CHECK(!nicsel_selection_nic_count(NULL) && !nicsel_selection_nic(NULL, 0));
    CHECK(!nicsel_selection_verdict(NULL, 0) && !nicsel_selection_warning(NULL, 0));
    CHECK_STR(nicsel_selection_explanation(NULL), "");
    nicsel_selection_free(NULL);
    nicsel_context_free(NULL);
    nicsel_config_free(NULL);
    nicsel_config_free(config);
}

static void struct_sizes(nicsel_context *context) {
    nicsel_selection *selection;
    /* On the heap, so that a read past its four bytes is caught. */
    uint32_t *stub = (uint32_t *)malloc(sizeof *stub);
    for (*stub = 0; *stub <= sizeof *stub; ++*stub)
        CHECK_FAILS(nicsel_select(context, (nicsel_request *)stub, &selection), NICSEL_ERR_ARGUMENT, "struct_size");
    free(stub);

    struct { nicsel_request known; uint64_t newer; } future = {empty_request(), 0};
    future.known.struct_size = sizeof future;
    check_chooses(context, &future.known, "mlx5_1");
    future.newer = 1;
    CHECK_FAILS(nicsel_select(context, &future.known, &selection), NICSEL_ERR_ARGUMENT, "newer than this library");
}

#define CHECK_REQUEST_FAILS(change, status, part) \
    do { \
        nicsel_request request = request_of_rank(0, 2); \
        nicsel_selection *selection; \
        request.change; \
        CHECK_FAILS(nicsel_select(context, &request, &selection), status, part); \
        CHECK(!selection); \
    } while (0)

static void requests(nicsel_context *context) {
    const char *outside[] = {"0", "64"}, *garbled[] = {"0", "x"};
    CHECK_REQUEST_FAILS(flags = 0x80, NICSEL_ERR_ARGUMENT, "flags 0x80");
    CHECK_REQUEST_FAILS(package_rank = 1, NICSEL_ERR_ARGUMENT, "package_rank is 1, but its bit in flags is not set");
    CHECK_REQUEST_FAILS(flags = 0, NICSEL_ERR_ARGUMENT, "NICSEL_REQUEST_HAS_LOCAL_RANK");
    CHECK_REQUEST_FAILS(local_rank = 2, NICSEL_ERR_SETTING, "local rank 2 is not below the local size 2");
    CHECK_REQUEST_FAILS(local_size = 0xffffffff, NICSEL_ERR_SETTING, "4294967295 local ranks");
    CHECK_REQUEST_FAILS(cpus = "0-", NICSEL_ERR_SETTING, "request->cpus: \"0-\"");
    CHECK_REQUEST_FAILS(cpus = "\xff", NICSEL_ERR_ARGUMENT, "not UTF-8");
    CHECK_REQUEST_FAILS(gpu = "8", NICSEL_ERR_SETTING, "there is no GPU 8");
    CHECK_REQUEST_FAILS(destination = "node7", NICSEL_ERR_SETTING, "\"node7\" is not an IP address");
    CHECK_REQUEST_FAILS(peer_cpus = outside, NICSEL_ERR_SETTING, "local rank 1: the binding 64 is outside");
    CHECK_REQUEST_FAILS(peer_gpus = garbled, NICSEL_ERR_SETTING, "request->peer_gpus[1]");
}

#define CHECK_PORT_FAILS(change, part) \
    do { \
        nicsel_port_info port; \
        memset(&port, 0, sizeof port); \
        port.struct_size = sizeof port; \
        port.device = "nic"; \
        port.change; \
        CHECK_FAILS(nicsel_config_add_port(config, &port), NICSEL_ERR_ARGUMENT, part); \
    } while (0)

static void configs(void) {
    nicsel_config *config = config_for("gpu-node");
    nicsel_context *context;
    CHECK_OK(nicsel_config_set(config, "include", "mlx5_3"));
    CHECK_FAILS(nicsel_config_set(config, "include", "mlx5_0:,"), NICSEL_ERR_SETTING, "mlx5_0:,");
    CHECK_FAILS(nicsel_config_set(config, "policy", "best"), NICSEL_ERR_SETTING, "\"best\" is not one of auto");
    CHECK_FAILS(nicsel_config_set(config, "inclde", "a"), NICSEL_ERR_SETTING, "no setting \"inclde\"");
    CHECK_PORT_FAILS(device = NULL, "port->device is NULL");
    CHECK_PORT_FAILS(device = "", "port->device is empty");
    CHECK_PORT_FAILS(struct_size = 8, "struct_size is 8");
    CHECK_PORT_FAILS(kind = 99, "port->kind is 99");
    CHECK_PORT_FAILS(state = 6, "port->state is 6");
    CHECK_PORT_FAILS(flags = 4, "port->flags is 4");
    CHECK_PORT_FAILS(gid_count = 1, "port->gids is NULL");
    CHECK_PORT_FAILS(pci_address = "3b", "\"3b\"");

    /* None of that took effect. */
    CHECK_OK(nicsel_context_new(config, &context));
    check_chooses(context, NULL, "mlx5_3");
    nicsel_context_free(context);

    const char *truncated = "{\"format\": \"nicsel-capture\", \"vers";
    CHECK_OK(nicsel_config_set_topology(config, truncated, strlen(truncated)));
    CHECK_FAILS(nicsel_context_new(config, &context), NICSEL_ERR_SOURCE, "the capture is truncated");
    CHECK(!context);
    setenv("NICSEL_RAILS", "many", 1);
    CHECK_FAILS(nicsel_context_new(NULL, &context), NICSEL_ERR_SETTING, "NICSEL_RAILS: \"many\"");
    nicsel_config_free(config);
}

int main(void) {
    nicsel_context *context = context_from(config_for("gpu-node"));
    null_pointers(context);
    struct_sizes(context);
    requests(context);
    nicsel_context_free(context);
    configs();
    return 0;
}
