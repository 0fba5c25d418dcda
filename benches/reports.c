/* Times a report of each kind about a peer of 8 rails, and counts the heap that a million failed nodes leave in use. */
#include <malloc.h>
#include <time.h>

#include "selection.h"

enum { NODES = 1000000, BATCH = 1000, RETRY_EXCEEDED = 12, FLUSHED = 5, TAIL_BYTES = 10 };

static nicsel_context *context;
static nicsel_selection *rails;
static unsigned char records[BATCH][512];
static size_t size;

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

static void put(unsigned char *bytes, uint32_t number) {
    for (int i = 0; i < 4; i++) bytes[i] = number >> (24 - 8 * i);
}

/* Makes a record another node's. src/peers/wire.rs has the layout. */
static void rename_node(unsigned char *record, uint32_t node) {
    uint32_t crc = ~0u;
    put(record + size - TAIL_BYTES, node);
    for (size_t bit = 0; bit < 8 * (size - 4); bit++)
        crc = crc >> 1 ^ ((crc ^ record[bit / 8] >> bit % 8) & 1 ? 0xedb88320 : 0);
    put(record + size - 4, ~crc);
}

static void measure(const char *what, int wc_status, int is_each_node_new) {
    const nicsel_pair pair = {0, 0, 0, NICSEL_PATH_DIRECT};
    const char *cause;
    nicsel_fault fault = nicsel_wc_status_classify(wc_status, &cause);
    long heap = mallinfo2().uordblks + mallinfo2().hblkhd;
    double spent = 0;
    for (int first = 0; first < NODES; first += BATCH) {
        for (int i = 0; is_each_node_new && i < BATCH; i++) rename_node(records[i], 1 + first + i);
        double start = now_ns();
        for (int i = 0; i < BATCH; i++) CHECK_OK(nicsel_report_pair(context, rails, records[i], size, &pair, fault, cause));
        spent += now_ns() - start;
    }
    heap = mallinfo2().uordblks + mallinfo2().hblkhd - heap;
    printf("%s: %.0f ns a report, %ld bytes kept\n", what, spent / NODES, heap);
}

int main(void) {
    const nicsel_setting settings[] = {{"example", "dgx-storage"}, {"rails", "8"}, {NULL, NULL}};
    CHECK_OK(nicsel_context_open(NULL, settings, NULL, NULL, &context));
    CHECK_OK(nicsel_select(context, NULL, &rails));
    for (int i = 0; i < BATCH; i++) CHECK_OK(nicsel_record_export(context, rails, records[i], sizeof records[i], &size));
    measure("a million successes", 0, 1);
    measure("a million flushes", FLUSHED, 0);
    measure("a million nodes fail", RETRY_EXCEEDED, 1);
    measure("a million more errors of the last thousand", RETRY_EXCEEDED, 0);
    return 0;
}
