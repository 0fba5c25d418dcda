/* Times the per-message arithmetic through nicsel's inline functions and written by hand. Both check
 * the same lengths, and neither is told the offsets at compile time.
 */
#include <nicsel.h>
#include <stdio.h>
#include <time.h>

enum { MESSAGES = 1 << 20, ROUNDS = 300 };

static char buffer[2048];

/* Stands for the call that takes the pointer and the length; it may change any memory. */
#define USE(pointer, length) __asm__ volatile("" : : "r"(pointer), "r"(length) : "memory")
#define TIMED __attribute__((noinline, aligned(64)))

TIMED static void through_nicsel(const nicsel_prefix *prefix) {
    for (size_t message = 0; message < MESSAGES; message++) {
        size_t length = message & 1023;
        nicsel_span span;
        if (nicsel_send_prepare(prefix, buffer, length, &span)) return;
        USE(span.start, span.length);
        if (nicsel_payload_locate(prefix, buffer, span.length, &span)) return;
        USE(span.start, span.length);
    }
}

struct module {
    size_t send_offset, send_extra, payload_offset, completion_extra, max_payload;
};

TIMED static void by_hand(const struct module *module) {
    for (size_t message = 0; message < MESSAGES; message++) {
        size_t length = message & 1023;
        if (length > module->max_payload) return;
        length += module->send_extra;
        USE(buffer + module->send_offset, length);
        if (length < module->completion_extra) return;
        USE(buffer + module->payload_offset, length - module->completion_extra);
    }
}

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

int main(void) {
    static nicsel_prefix prefix = {
        .payload_offset = 64, .send_overhead = 64, .completion_overhead = 64, .max_payload = 1024};
    static struct module module = {0, 64, 64, 64, 1024};
    double ours = 1e18, theirs = 1e18;
    USE(&prefix, &module);
    for (int round = 0; round < ROUNDS; round++) {
        double start = now_ns();
        through_nicsel(&prefix);
        double middle = now_ns();
        by_hand(&module);
        double end = now_ns();
        if (middle - start < ours) ours = middle - start;
        if (end - middle < theirs) theirs = end - middle;
    }
    printf("nicsel %.2f ns, by hand %.2f ns a message: %.2fx (target 1.1x)\n", ours / MESSAGES, theirs / MESSAGES, ours / theirs);
    return 0;
}
