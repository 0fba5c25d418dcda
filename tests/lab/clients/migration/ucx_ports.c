/* ucx_ports [GID_INDEX [SUBNET_PREFIX]]: prints port 1 of each real device that passes the UCX example's check,
 * with its GID index. The arguments stand for what UCX has parsed. */
#include <infiniband/verbs.h>

#include "check.h"
#include "../../../../examples/ucx_port_check.c"

int main(int argc, char **argv) {
    struct ib_settings ib = {-1, argc > 2 ? argv[2] : "", "all", 1, -1};
    if (argc > 1 && strcmp(argv[1], "auto")) ib.gid_index = atol(argv[1]);
    struct ibv_device **devices = ibv_get_device_list(NULL);
    nicsel_selection *ports = ports_judge(ports_config(&ib));
    CHECK(devices);
    if (!ports) FAIL("%s", nicsel_last_error());
    for (struct ibv_device **device = devices; *device; device++) {
        const char *name = ibv_get_device_name(*device), *why;
        const nicsel_nic *nic;
        if (port_check(ports, name, 1, &nic, &why) == PORT_OK) printf("%s:1 %d\n", name, nic->gid_index);
    }
    nicsel_selection_free(ports);
    ibv_free_device_list(devices);
    return 0;
}
