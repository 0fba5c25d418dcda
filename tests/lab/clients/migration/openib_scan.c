/* Runs the openib example on the real device list. Each port that it is given must open and be active. */
#include <infiniband/verbs.h>

#include "check.h"
#include "../../../../examples/openib_port_scan.c"

static void add_modules(const nicsel_nic *port, uint32_t lid_offset) {
    struct ibv_context *context = ibv_open_device(port->ibv_device);
    struct ibv_port_attr attributes;
    CHECK(context);
    CHECK_INT(ibv_query_port(context, port->port, &attributes), 0);
    CHECK_INT(attributes.state, IBV_PORT_ACTIVE);
    CHECK(lid_offset < 1u << attributes.lmc);
    printf("%s:%u\n", ibv_get_device_name(context->device), port->port);
    ibv_close_device(context);
}

int main(void) {
    struct ibv_device **devices = ibv_get_device_list(NULL);
    CHECK(devices);
    nicsel_selection *scan = openib_scan(devices, add_modules);
    int failed = !scan;
    openib_explain(scan, stderr);
    nicsel_selection_free(scan);
    ibv_free_device_list(devices);
    return failed;
}
