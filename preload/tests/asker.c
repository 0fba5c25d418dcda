/* A plugin that brings libibverbs with it, and yet looks the function up. Its calls compile to jumps. */
#include <dlfcn.h>
#include <infiniband/verbs.h>

typedef struct ibv_device **get_list(int *);

struct ibv_device **by_default(int *count) {
    return ((get_list *)dlsym(RTLD_DEFAULT, "ibv_get_device_list"))(count);
}

struct ibv_device **by_version(int *count) {
    void *library = dlopen("libDEVICES.so", RTLD_NOW);
    return ((get_list *)dlvsym(library, "ibv_get_device_list", "IBVERBS_1.1"))(count);
}
