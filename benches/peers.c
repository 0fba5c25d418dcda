/* Times pairing with one peer of 8 rails, and counts the heap that a million peers leave in use. */
#include <malloc.h>
#include <time.h>

#include "selection.h"

enum { RAILS = 8, PEERS = 1000000 };

struct record {
    unsigned char bytes[1024];
    size_t size;
};

static struct record record_of(const char *example, const char *cpus) {
    struct record record;
    nicsel_selection *selection;
    nicsel_config *config = config_for(example);
    CHECK_OK(nicsel_config_set(config, "rails", "8"));
    CHECK_OK(nicsel_config_set(config, "cpus", cpus));
    nicsel_context *context = context_from(config);
    CHECK_OK(nicsel_select(context, NULL, &selection));
    CHECK_OK(nicsel_record_export(context, selection, record.bytes, sizeof record.bytes, &record.size));
    nicsel_selection_free(selection);
    nicsel_context_free(context);
    return record;
}

static double now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static void pair(const struct record *ours, const struct record *theirs) {
    nicsel_pair pairs[RAILS];
    size_t count;
    CHECK_OK(nicsel_record_pair(ours->bytes, ours->size, theirs->bytes, theirs->size, pairs, RAILS, &count));
    CHECK_INT(count, RAILS);
}

static void measure(const char *example) {
    struct record ours = record_of(example, "0"), theirs = record_of(example, "60");
    /* malloc counts its own caches as in use, so they are filled first. */
    for (int peer = 0; peer < 1000; peer++) pair(&ours, &theirs);
    long heap = mallinfo2().uordblks;
    double start = now_us();
    for (int peer = 0; peer < PEERS; peer++) pair(&ours, &theirs);
    double each = (now_us() - start) / PEERS;
    heap = (long)mallinfo2().uordblks - heap;
    printf("%s: a record of %zu bytes, %.2f us a peer (target 10), %ld bytes kept (target 0)\n", example, ours.size, each, heap);
}

int main(void) {
    measure("dgx-storage");
    measure("two-planes");
    return 0;
}
