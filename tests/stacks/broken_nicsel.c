/* Preloaded, this makes nicsel fail whatever its settings are. */
#include <nicsel.h>

nicsel_status nicsel_context_new(const nicsel_config *config, nicsel_context **context) {
    (void)config;
    *context = NULL;
    return NICSEL_ERR_INTERNAL;
}
