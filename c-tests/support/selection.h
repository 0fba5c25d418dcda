/* Short ways to make contexts and requests, and to read selections. */
#ifndef SELECTION_H
#define SELECTION_H

#include <nicsel.h>

#include "check.h"

#define CHECK_OK(call) ((call) == NICSEL_OK ? (void)0 : FAIL("%s: %s", #call, nicsel_last_error()))

/* The call fails with this status, and a message that has this part. */
#define CHECK_FAILS(call, status, part) \
    do { \
        CHECK_INT(call, status); \
        CHECK_CONTAINS(nicsel_last_error(), part); \
    } while (0)

static inline nicsel_config *config_for(const char *example) {
    nicsel_config *config;
    CHECK_OK(nicsel_config_new(&config));
    CHECK_OK(nicsel_config_set(config, "example", example));
    return config;
}

/* Frees the config. */
static inline nicsel_context *context_from(nicsel_config *config) {
    nicsel_context *context;
    CHECK_OK(nicsel_context_new(config, &context));
    nicsel_config_free(config);
    return context;
}

static inline nicsel_request empty_request(void) {
    nicsel_request request;
    memset(&request, 0, sizeof request);
    request.struct_size = sizeof request;
    return request;
}

static inline nicsel_request request_of_rank(uint32_t local_rank, uint32_t local_size) {
    nicsel_request request = empty_request();
    request.flags = NICSEL_REQUEST_HAS_LOCAL_RANK;
    request.local_rank = local_rank;
    request.local_size = local_size;
    return request;
}

static inline void check_chooses(const nicsel_context *context, const nicsel_request *request, const char *device) {
    nicsel_selection *selection;
    CHECK_OK(nicsel_select(context, request, &selection));
    CHECK_STR(nicsel_selection_nic(selection, 0)->device, device);
    nicsel_selection_free(selection);
}

/* The reason of the first verdict on `device`, or NULL. */
static inline const char *reason_for(const nicsel_selection *selection, const char *device) {
    const nicsel_verdict *verdict;
    for (size_t i = 0; (verdict = nicsel_selection_verdict(selection, i)); i++)
        if (!strcmp(verdict->device, device)) return verdict->reason;
    return NULL;
}

#endif
