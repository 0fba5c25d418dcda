/* Prints the length of ibv_get_device_list with no descriptor free, with one, and with plenty. */
#include <assert.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

int main(void) {
    struct rlimit limit;
    int lowest_free = dup(STDOUT_FILENO), spare[] = {0, 1, 64};
    assert(lowest_free >= 0 && !close(lowest_free) && !getrlimit(RLIMIT_NOFILE, &limit));
    for (int i = 0; i < 3; i++) {
        int count;
        limit.rlim_cur = lowest_free + spare[i];
        assert(!setrlimit(RLIMIT_NOFILE, &limit));
        ibv_free_device_list(ibv_get_device_list(&count));
        printf("%d\n", count);
    }
}
