/* lookups PLUGIN: prints the outcome of lookups that the shim must not change. This file is also the
 * plugin, whose RTLD_DEFAULT has symbols that the program's lacks.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static void report(const char *lookup, void *found) {
    int error = errno;
    const char *message = dlerror();
    Dl_info home = {.dli_fname = "nothing"};
    if (found) dladdr(found, &home);
    printf("%s: %s, errno %d, %s\n", lookup, home.dli_fname, error, message ? message : "no error");
}
#define REPORT(lookup) report(#lookup, (errno = EDOM, lookup))

#ifdef PLUGIN
void look_from_plugin(void) {
    REPORT(dlsym(RTLD_DEFAULT, "look_from_plugin"));
    REPORT(dlsym(RTLD_NEXT, "look_from_plugin"));
    REPORT(dlvsym(RTLD_NEXT, "puts", "NO_SUCH_VERSION"));
}
#else
extern void fi_getinfo(void) __attribute__((weak));

int main(int argc, char **argv) {
    void *plugin = dlopen(argv[argc - 1], RTLD_NOW | RTLD_LOCAL);
    REPORT(dlsym(RTLD_NEXT, "getppid"));
    REPORT(dlsym(RTLD_DEFAULT, "look_from_plugin"));
    REPORT(dlsym(RTLD_DEFAULT, "fi_getinfo"));
    REPORT(dlsym(RTLD_NEXT, "fi_getinfo"));
    REPORT(dlsym(plugin, "ibv_get_device_list"));
    REPORT(dlvsym(plugin, "ibv_get_device_list", "IBVERBS_1.1"));
    REPORT((void *)fi_getinfo);
    ((void (*)(void))dlsym(plugin, "look_from_plugin"))();
    return getppid() < 0;
}
#endif
