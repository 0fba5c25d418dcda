/* Prints port 1 of each real device that passes the UCX example's check, with its GID index. */
#include <infiniband/verbs.h>

#include "check.h"
#include "../../../../examples/ucx_port_check.c"

int main(void) {
    struct ibv_device **devices = ibv_get_device_list(NULL);
    nicsel_selection *ports = ports_judge();
    CHECK(devices);
    if (!ports) FAIL("%s", nicsel_last_error());
    for (struct ibv_device **device = devices; *device; device++) {
        const char *name = ibv_get_device_name(*device), *why;
        int gid_index;
        if (port_check(ports, name, 1, &gid_index, &why) == PORT_OK) printf("%s:1 %d\n", name, gid_index);
    }
    nicsel_selection_free(ports);
    ibv_free_device_list(devices);
    return 0;
}
