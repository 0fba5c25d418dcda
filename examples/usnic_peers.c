/* Stands for the usnic BTL's matching of its modules to a peer's interfaces, and for opal/reachable. */
#include <nicsel.h>
#include <stdio.h>

enum { MOST_RAILS = 16, RECORD_BYTES = 1024 };

/* What goes into the modex. It has one length everywhere, so an allgather would do too. */
struct modex {
    unsigned char record[RECORD_BYTES];
};

/* Once, when the component starts. `rails` has a NIC for each module. */
int modex_fill(const nicsel_context *context, const nicsel_selection *rails, struct modex *modex) {
    size_t size;
    if (nicsel_record_export(context, rails, modex->record, sizeof modex->record, &size) == NICSEL_OK) return 0;
    fprintf(stderr, "usnic: %s\n", nicsel_last_error());
    return -1;
}

/* In add_procs, for each peer. Returns how many endpoints it made; with none, another BTL has to serve. */
size_t match_peer(const struct modex *ours, const struct modex *theirs,
                  void (*add_endpoint)(uint32_t module, uint32_t peer_module, uint32_t mbps)) {
    nicsel_pair pairs[MOST_RAILS];
    size_t count;
    if (nicsel_record_pair(ours->record, RECORD_BYTES, theirs->record, RECORD_BYTES, pairs, MOST_RAILS, &count))
        fprintf(stderr, "usnic: %s\n", nicsel_last_error());
    for (size_t i = 0; i < count; i++) add_endpoint(pairs[i].rail, pairs[i].peer_rail, pairs[i].bandwidth_mbps);
    return count;
}
