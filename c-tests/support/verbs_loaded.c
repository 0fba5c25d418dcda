/* verbs_loaded (HOW LIBRARY)...: loads each library with RTLD_LOCAL, and prints a line of the devices
 * that it lists. HOW is dlsym, as in TensorPipe; dlvsym, as in NCCL; global, for RTLD_GLOBAL and
 * RTLD_DEFAULT; or a function of verbs_plugin.c. It fails if a dlerror is left pending.
 */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <string.h>

static void *find(const char *how, void *library) {
    if (!strcmp(how, "dlsym")) return dlsym(library, "ibv_get_device_list");
    if (!strcmp(how, "dlvsym")) return dlvsym(library, "ibv_get_device_list", "IBVERBS_1.1");
    if (!strcmp(how, "global")) return dlsym(RTLD_DEFAULT, "ibv_get_device_list");
    return dlsym(library, how);
}

int main(int argc, char **argv) {
    for (int arg = 1; arg + 1 < argc; arg += 2) {
        int scope = strcmp(argv[arg], "global") ? RTLD_LOCAL : RTLD_GLOBAL;
        void *library = dlopen(argv[arg + 1], RTLD_NOW | scope);
        assert(library);
        struct ibv_device **(*get_list)(int *) = find(argv[arg], library);
        assert(get_list && !dlerror());
        void (*free_list)(struct ibv_device **) = dlsym(library, "ibv_free_device_list");

        int count = -1, seen = 0;
        errno = 0;
        struct ibv_device **list = get_list(&count);
        fprintf(stderr, "errno %d\n", errno);
        assert(list && !dlerror());
        for (; list[seen]; seen++) printf("%s%s", seen ? " " : "", list[seen]->name);
        puts(seen ? "" : "(empty)");
        assert(seen == count);
        free_list(list);
    }
}
