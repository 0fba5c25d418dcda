/* Prints the length of ibv_get_device_list, or its errno, in a program that links it. Then a dlerror
 * of its own must survive later lists, and children forked among busy threads must get theirs.
 */
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef CHILDREN
#define CHILDREN 30
#endif

enum { THREADS = 3 };
static atomic_bool stop;

__attribute__((noinline)) static int length(void) {
    int count;
    struct ibv_device **list = ibv_get_device_list(&count);
    if (!list) return -errno;
    ibv_free_device_list(list);
    return count;
}

static void *keep_listing(void *expected) {
    while (!stop) assert(length() == *(int *)expected);
    return NULL;
}

int main(void) {
    int expected = length(), status;
    if (expected < 0) puts(strerror(-expected));
    else printf("%d\n", expected);
    fflush(stdout);
    assert(!dlsym(RTLD_DEFAULT, "no_such_symbol") && length() == expected && dlerror());

    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) assert(!pthread_create(&threads[i], NULL, keep_listing, &expected));
    for (int i = 0; i < CHILDREN; i++) {
        if (!fork()) alarm(60), _exit(length() != expected);
        assert(wait(&status) > 0 && status == 0);
    }
    stop = 1;
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}
