/* Preloaded, this makes nicsel fail whatever its settings are. */
#include <nicsel.h>

nicsel_status nicsel_context_open(const char *policy, const nicsel_setting *settings, nicsel_log_fn log, void *user,
                                  nicsel_context **context) {
    (void)policy, (void)settings, (void)log, (void)user;
    *context = NULL;
    return NICSEL_ERR_INTERNAL;
}
