/* cold nicsel|list|hwloc|files|netlink|ucx|bare: prints the microseconds that one discovery takes in this fresh process,
 * and what it found, so that the sides can be seen to have done the same work.
 */
#include <dirent.h>
#include <fcntl.h>
#include <hwloc.h>
#include <infiniband/verbs.h>
#include <linux/rtnetlink.h>
#include <nicsel.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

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

/* The list of libibverbs, which the preload library has to be there to steer. */
static void with_list(void) {
    int count;
    CHECK(ibv_get_device_list(&count));
    snprintf(found, sizeof found, "%d devices", count);
}

/* Reads each file, directory or link that is a line of `paths`, and does nothing with it. */
static void with_files(char *paths) {
    char value[4096];
    int count = 0;
    for (char *line = strtok(paths, "\n"); line; line = strtok(NULL, "\n"), count++) {
        if (*line == 'l') {
            if (readlink(line + 2, value, sizeof value) < 0) continue;
        } else if (*line == 'd') {
            DIR *directory = opendir(line + 2);
            if (!directory) continue;
            while (readdir(directory)) continue;
            closedir(directory);
        } else {
            int file = open(line + 2, O_RDONLY);
            if (file < 0) continue;
            CHECK(read(file, value, sizeof value) >= 0);
            close(file);
        }
    }
    snprintf(found, sizeof found, "%d paths", count);
}

/* Counts the messages of one dump. */
static int dump(int type) {
    static char datagram[32768];
    struct { struct nlmsghdr header; struct ifinfomsg body; } request = {
        .header = {.nlmsg_len = sizeof request, .nlmsg_type = type, .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP}};
    int count = 0, kernel = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
    CHECK(send(kernel, &request, sizeof request, 0) > 0);
    for (;;) {
        int length = recv(kernel, datagram, sizeof datagram, 0);
        CHECK(length > 0);
        for (struct nlmsghdr *it = (struct nlmsghdr *)datagram; NLMSG_OK(it, length); it = NLMSG_NEXT(it, length), count++)
            if (it->nlmsg_type == NLMSG_DONE) return close(kernel), count;
    }
}

static void with_netlink(void) {
    int interfaces = dump(RTM_GETLINK), routes = dump(RTM_GETROUTE);
    snprintf(found, sizeof found, "%d interfaces, %d routes", interfaces, routes);
}

/* UCX checks the device node, and seeks a RoCE v2 IPv4 GID with each entry's type read from sysfs. */
static int check_as_ucx(struct ibv_context *context, int slots) {
    char path[2 * IBV_SYSFS_PATH_MAX], type[16];
    struct stat node;
    snprintf(path, sizeof path, "/dev/infiniband/%s", context->device->dev_name);
    CHECK(!stat(path, &node) && !access(path, R_OK | W_OK));
    for (int index = 0; index < slots; index++) {
        union ibv_gid gid;
        if (ibv_query_gid(context, 1, index, &gid)) break;
        snprintf(path, sizeof path, "%s/ports/1/gid_attrs/types/%d", context->device->ibdev_path, index);
        int file = open(path, O_RDONLY), length = read(file, type, sizeof type);
        close(file);
        if (length >= 7 && !memcmp(type, "RoCE v2", 7) && gid.raw[10] == 0xff && gid.raw[11] == 0xff) return 1;
    }
    return 0;
}

/* Opens each device, and queries it, its port and its first GID. Bare, that cannot choose a GID. */
static void with_verbs(int as_ucx) {
    int count, with_gid = 0;
    struct ibv_device **list = ibv_get_device_list(&count);
    for (int i = 0; i < count; i++) {
        struct ibv_device_attr device;
        struct ibv_port_attr port;
        union ibv_gid gid;
        struct ibv_context *context = ibv_open_device(list[i]);
        CHECK(context && !ibv_query_device(context, &device) && !ibv_query_port(context, 1, &port));
        ibv_query_gid(context, 1, 0, &gid);
        if (as_ucx && port.state == IBV_PORT_ACTIVE) with_gid += check_as_ucx(context, port.gid_tbl_len);
        ibv_close_device(context);
    }
    snprintf(found, sizeof found, "%d devices, %d GIDs chosen", count, with_gid);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    char *paths = getenv("PATHS");
    double start = now_us();
    if (!strcmp(argv[1], "nicsel"))
        with_nicsel();
    else if (!strcmp(argv[1], "hwloc"))
        with_hwloc();
    else if (!strcmp(argv[1], "list"))
        with_list();
    else if (!strcmp(argv[1], "files"))
        with_files(paths);
    else if (!strcmp(argv[1], "netlink"))
        with_netlink();
    else
        with_verbs(!strcmp(argv[1], "ucx"));
    printf("%.0f %s\n", now_us() - start, found);
    return 0;
}
