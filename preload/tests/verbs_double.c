/* A libibverbs for hosts without RDMA. It lists the devices that the variable VARIABLE names, or fails
 * as the real one does if that is unset. Each is allocated anew, so valgrind sees one that is lost.
 */
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST = 2048 };

struct ibv_device **ibv_get_device_list(int *count) {
    const char *names = getenv(VARIABLE);
    usleep(0); /* The real one reads files, so a thread can be cancelled in it. */
    if (!names) return errno = ENOSYS, NULL;
    struct ibv_device **list = calloc(MOST + 1, sizeof *list), device = {0};
    int length = 0;
    for (int used; length < MOST && sscanf(names, "%63s%n", device.name, &used) == 1; names += used)
        *(list[length++] = malloc(sizeof device)) = device;
    if (count) *count = length;
    errno = EDOM;
    return list;
}

void ibv_free_device_list(struct ibv_device **list) {
    for (int i = 0; list[i]; i++) free(list[i]);
    free(list);
}
