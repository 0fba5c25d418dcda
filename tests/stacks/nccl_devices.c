/* Runs real NCCL's InfiniBand set-up, which needs no GPU, and prints its devices in its order.
 * NCCL does not export these functions. The Makefile finds their offsets in LIBRARY's symbol table.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>

/* Only the first field of each matters here. */
struct config {
    int traffic_class, rest[64];
};
struct properties {
    char *name, rest[1024];
};

typedef int init_fn(void **context, uint64_t communicator, struct config *, void *logger, void *profiler);
typedef int devices_fn(int *count);
typedef int properties_fn(int device, struct properties *);

int main(void) {
    struct link_map *map;
    void *library = dlopen(LIBRARY, RTLD_LAZY), *context;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map)) {
        fprintf(stderr, "%s\n", dlerror());
        return 2;
    }
    init_fn *init = (init_fn *)(map->l_addr + ncclIbInit_OFFSET);
    devices_fn *devices = (devices_fn *)(map->l_addr + ncclIbDevices_OFFSET);
    properties_fn *properties_of = (properties_fn *)(map->l_addr + ncclIbGetProperties_OFFSET);

    int count;
    if (init(&context, 0, &(struct config){.traffic_class = -1}, NULL, NULL) || devices(&count)) return 1;
    for (int i = 0; i < count; i++) {
        struct properties properties = {0};
        if (properties_of(i, &properties)) return 1;
        printf("%s%s", i ? " " : "", properties.name);
    }
    puts("");
    return 0;
}
