/* UCX's check of a port, and its choice of a GID.
 *
 * It replaces uct_ib_device_select_gid(), and uct_ib_device_port_check() except for its tests of what one
 * transport needs. The UCX_* variables keep their meaning.
 */
#include <nicsel.h>
#include <string.h>

/* In UCX these are UCS_OK and the UCS_ERR_ codes of the same names. */
enum port_status { PORT_OK, PORT_NO_DEVICE, PORT_UNSUPPORTED, PORT_UNREACHABLE, PORT_INVALID_ADDR };

/* Once for the process. Returns NULL with nicsel_last_error() set; otherwise the caller frees the result. */
nicsel_selection *ports_judge(void) {
    nicsel_config *config;
    nicsel_context *context = NULL;
    nicsel_selection *ports = NULL;
    if (!nicsel_config_new(&config) && !nicsel_config_set(config, "policy", "ucx") &&
        !nicsel_context_new(config, &context))
        nicsel_select(context, NULL, &ports);
    nicsel_context_free(context);
    nicsel_config_free(config);
    return ports;
}

static enum port_status status_of(const char *reason) {
    if (!strcmp(reason, "over_limit")) return PORT_NO_DEVICE;
    if (!strcmp(reason, "port_down")) return PORT_UNREACHABLE;
    if (!strcmp(reason, "bad_gid_index") || !strcmp(reason, "no_usable_gid")) return PORT_INVALID_ADDR;
    return PORT_UNSUPPORTED;
}

/* Sets `gid_index` with PORT_OK, and always `why`, for the debug log. */
enum port_status port_check(const nicsel_selection *ports, const char *device, uint32_t port, int *gid_index,
                            const char **why) {
    const nicsel_nic *nic;
    const nicsel_verdict *verdict;
    for (size_t i = 0; (nic = nicsel_selection_nic(ports, i)); i++) {
        if (nic->port != port || strcmp(nic->device, device)) continue;
        *gid_index = nic->gid_index;
        *why = nic->detail;
        return PORT_OK;
    }
    for (size_t i = 0; (verdict = nicsel_selection_verdict(ports, i)); i++) {
        if (verdict->port != port || strcmp(verdict->device, device)) continue;
        *why = verdict->detail;
        return status_of(verdict->reason);
    }
    *why = "there is no such port";
    return PORT_NO_DEVICE;
}
