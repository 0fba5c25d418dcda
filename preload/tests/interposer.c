/* Somebody else's preload library. It reports each call and forwards it through RTLD_NEXT. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

pid_t getppid(void) {
    pid_t (*next)(void) = dlsym(RTLD_NEXT, "getppid");
    puts(next == getppid ? "getppid finds itself" : "getppid is forwarded");
    return next == getppid ? -1 : next();
}

void *ibv_get_device_list(int *count) {
    void *(*next)(int *) = dlsym(RTLD_NEXT, "ibv_get_device_list");
    puts("ibv_get_device_list is forwarded");
    return next(count);
}
