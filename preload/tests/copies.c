/* copies LIBRARY...: looks ibv_get_device_list up in each copy of libibverbs, and loads the last globally.
 * Only then does it call each pointer, and prints the first device.
 */
#include <assert.h>
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdio.h>

int main(int argc, char **argv) {
    struct ibv_device **(*get_list[argc])(int *);
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW | (i == argc - 1 ? RTLD_GLOBAL : RTLD_LOCAL));
        assert(library && (get_list[i] = dlsym(library, "ibv_get_device_list")));
    }
    for (int i = 1; i < argc; i++) puts(get_list[i](NULL)[0]->name);
}
