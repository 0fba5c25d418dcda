/* A tracer that exports the versioned function, and opens libibverbs itself if nothing follows it. */
#include <dlfcn.h>
#include <stdio.h>

void *ibv_get_device_list(int *count) {
    void *(*next)(int *) = dlvsym(RTLD_NEXT, "ibv_get_device_list", "IBVERBS_1.1");
    if (!next) next = dlsym(dlopen("libDEVICES.so", RTLD_NOW), "ibv_get_device_list");
    void *list = next(count);
    puts("traced");
    return list;
}
