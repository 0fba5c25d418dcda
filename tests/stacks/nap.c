/* Makes idle ranks sleep, as spinning starves the others under emulation. Link it with -rdynamic. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>

enum { NAP_MICROSECONDS = 20000, POLLS_BETWEEN_NAPS = 16 };

int usleep(useconds_t time) {
    if (time < NAP_MICROSECONDS) time = NAP_MICROSECONDS;
    return nanosleep(&(struct timespec){time / 1000000, time % 1000000 * 1000}, NULL);
}

int sched_yield(void) {
    usleep(0);
    return 0;
}

unsigned ucp_worker_progress(void *worker) {
    static unsigned (*real)(void *), idle;
    if (!real) real = (unsigned (*)(void *))dlsym(RTLD_NEXT, "ucp_worker_progress");
    unsigned events = real(worker);
    if (!events && ++idle % POLLS_BETWEEN_NAPS == 0) usleep(0);
    return events;
}
