/* Preloaded, this prints "opened DEVICE by OBJECT" for each ibv_open_device(), and "gid INDEX of DEVICE" for each
 * ibv_query_gid(). It also presents the ports of the device $WITHOUT_GIDS with an empty GID table, which Soft-RoCE
 * cannot have.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>

#define REAL(name) ((__typeof__(&name))dlvsym(dlopen("libibverbs.so.1", RTLD_LAZY), #name, "IBVERBS_1.1"))

static int (*query_port)(struct ibv_context *, uint8_t, struct ibv_port_attr *, size_t);

static int query_port_without_gids(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attributes, size_t size) {
    int error = query_port(context, port, attributes, size);
    attributes->gid_tbl_len = 0;
    return error;
}

struct ibv_context *ibv_open_device(struct ibv_device *device) {
    struct ibv_context *context = REAL(ibv_open_device)(device);
    Dl_info caller;
    if (dladdr(__builtin_return_address(0), &caller)) fprintf(stderr, "opened %s by %s\n", device->name, caller.dli_fname);
    if (context && !strcmp(device->name, getenv("WITHOUT_GIDS") ?: "")) {
        query_port = verbs_get_ctx(context)->query_port;
        verbs_get_ctx(context)->query_port = query_port_without_gids;
    }
    return context;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid) {
    fprintf(stderr, "gid %d of %s\n", index, context->device->name);
    return REAL(ibv_query_gid)(context, port, index, gid);
}
