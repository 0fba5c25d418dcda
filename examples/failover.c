/* One end of a transfer that finds its way round failures. Both ends run this loop. */
#include <nicsel.h>

enum { RECORD_BYTES = 4096 };

/* The transport's own. */
int has_more_blocks(void);
/* Swaps some bytes with the peer, by another way than the rails. */
void exchange(const void *ours, void *theirs, size_t size);
/* Connects over `nic` unless that is done already, moves a block, and returns an ibv_wc_status. */
int move_block(const nicsel_nic *nic);

/* `rails` was selected with NICSEL_RAILS_ALL, so that there are other pairs to turn to. */
nicsel_status move_all_blocks(nicsel_context *context, nicsel_selection **rails) {
    unsigned char ours[RECORD_BYTES] = {0}, theirs[RECORD_BYTES];
    size_t size, count;
    nicsel_status status = nicsel_record_export(context, *rails, ours, sizeof ours, &size);
    exchange(ours, theirs, sizeof ours);

    while (status == NICSEL_OK && has_more_blocks()) {
        nicsel_selection *changed;
        if (nicsel_selection_refresh(context, *rails, &changed) == NICSEL_OK && changed) {
            nicsel_selection_free(*rails);
            *rails = changed;
        }
        status = nicsel_record_export_for(context, *rails, theirs, sizeof theirs, ours, sizeof ours, &size);
        if (status != NICSEL_OK) break;
        exchange(ours, theirs, sizeof ours);

        nicsel_pair pair;
        if (nicsel_record_pair(ours, sizeof ours, theirs, sizeof theirs, &pair, 1, &count) != NICSEL_OK)
            continue; /* One end has no port just now. */
        const char *cause;
        nicsel_fault fault = nicsel_wc_status_classify(move_block(nicsel_selection_nic(*rails, pair.rail)), &cause);
        status = nicsel_report_pair(context, *rails, theirs, sizeof theirs, &pair, fault, cause);
    }
    return status;
}
