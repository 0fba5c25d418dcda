/* verbs_churn CALLS: lists and frees the devices CALLS times from 8 threads, then prints the length
 * of the list and how much the heap and the devices' reference counts grew.
 * Needs: libibverbs
 */
#include <assert.h>
#include <infiniband/verbs.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 8 };
static int length;

/* The start of rdma-core's struct verbs_device. */
struct counted_device {
    struct ibv_device device;
    const void *ops;
    int references;
};

static long references(struct ibv_device **list) {
    long sum = 0;
    for (; *list; list++) sum += ((struct counted_device *)*list)->references;
    return sum;
}

static void *churn(void *calls) {
    for (long left = (long)calls; left > 0; left--) {
        int count;
        struct ibv_device **list = ibv_get_device_list(&count);
        assert(list && count == length && !list[count]);
        ibv_free_device_list(list);
    }
    return NULL;
}

static long heap_after(long calls) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) assert(!pthread_create(&threads[i], NULL, churn, (void *)(calls / THREADS)));
    for (int i = 0; i < THREADS; i++) assert(!pthread_join(threads[i], NULL));
    return (long)mallinfo2().uordblks;
}

int main(int argc, char **argv) {
    assert(argc == 2);
    mallopt(M_ARENA_MAX, 1);
    setenv("NICSEL_PRELOAD", "off", 1);
    struct ibv_device **all = ibv_get_device_list(NULL);
    unsetenv("NICSEL_PRELOAD");
    assert(all);

    long before = references(all);
    struct ibv_device **one = ibv_get_device_list(&length);
    assert(length > 0 && references(all) == before + length);
    ibv_free_device_list(one);

    long heap = heap_after(10 * THREADS);
    heap = heap_after(atol(argv[1])) - heap;
    printf("%d devices, %ld references, %ld bytes\n", length, references(all) - before, heap);
    ibv_free_device_list(all);
}
