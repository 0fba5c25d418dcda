/* cold nicsel|hwloc|verbs: prints the microseconds that one discovery takes in this fresh process,
 * and what it found, so that the sides can be seen to have done the same work.
 */
#include <hwloc.h>
#include <infiniband/verbs.h>
#include <nicsel.h>
#include <time.h>

#include "../c-tests/check.h"

static char found[128];

static double now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static void with_nicsel(void) {
    nicsel_selection *selection;
    size_t ports = 1;
    if (nicsel_select(NULL, NULL, &selection)) FAIL("%s", nicsel_last_error());
    while (nicsel_selection_verdict(selection, ports - 1)) ports++;
    const nicsel_nic *nic = nicsel_selection_nic(selection, 0);
    snprintf(found, sizeof found, "%zu ports, chose %s gid %d", ports, nic->device, nic->gid_index);
    nicsel_selection_free(selection);
}

/* As Open MPI loads it: with the I/O objects that matter. */
static void with_hwloc(void) {
    hwloc_topology_t topology;
    int nics = 0, gpus = 0;
    CHECK(!hwloc_topology_init(&topology));
    CHECK(!hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT));
    CHECK(!hwloc_topology_load(topology));
    for (hwloc_obj_t it = NULL; (it = hwloc_get_next_osdev(topology, it));) nics += it->attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS;
    for (hwloc_obj_t it = NULL; (it = hwloc_get_next_pcidev(topology, it));) gpus += it->attr->pcidev.class_id == 0x0302;
    snprintf(found, sizeof found, "%d CPUs, %d GPUs, %d NICs", hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU), gpus, nics);
}

/* The least that UCX does: open each device, and query it, its port and one GID. */
static void with_verbs(void) {
    int count;
    struct ibv_device **list = ibv_get_device_list(&count);
    for (int i = 0; i < count; i++) {
        struct ibv_device_attr device;
        struct ibv_port_attr port;
        union ibv_gid gid;
        struct ibv_context *context = ibv_open_device(list[i]);
        CHECK(context && !ibv_query_device(context, &device) && !ibv_query_port(context, 1, &port));
        ibv_query_gid(context, 1, 0, &gid);
        ibv_close_device(context);
    }
    snprintf(found, sizeof found, "%d devices", count);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    double start = now_us();
    (argv[1][0] == 'n' ? with_nicsel : argv[1][0] == 'h' ? with_hwloc : with_verbs)();
    printf("%.0f %s\n", now_us() - start, found);
    return 0;
}
