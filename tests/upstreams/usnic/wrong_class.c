/* Preloaded, this takes every damaged packet for a cancelled receive, to show that the test would notice. */
#include <nicsel.h>

nicsel_fault nicsel_cq_error_classify(const char *provider, const struct fi_cq_err_entry *entry, const char **cause) {
    return NICSEL_FAULT_CANCELLED;
}
