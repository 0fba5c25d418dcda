/* UCX's check of a port, and its choice of a GID and a partition.
 *
 * It replaces uct_ib_device_select_gid(), uct_ib_iface_init_pkey(), and uct_ib_device_port_check() except for its
 * tests of what one transport needs. UCX's settings also come from ucx.conf, from each transport's own prefix and
 * from code, so UCX passes in what it has parsed, and no variable or site file has a say here.
 */
#include <nicsel.h>
#include <stdio.h>
#include <string.h>

/* In UCX these are UCS_OK and the UCS_ERR_ codes of the same names. */
enum port_status {
    PORT_OK, PORT_NO_DEVICE, PORT_UNSUPPORTED, PORT_UNREACHABLE, PORT_INVALID_ADDR, PORT_INVALID_PARAM, PORT_NO_ELEM
};

/* The first two are a memory domain's, and the rest an interface's. */
struct ib_settings {
    long gid_index;            /* -1 for auto */
    const char *subnet_prefix; /* "" for any */
    const char *roce_subnets;  /* as ucs_config_sprintf_allow_list() prints it */
    int flid_route;
    long pkey; /* -1 for auto */
};

/* Returns NULL with nicsel_last_error() set; otherwise ports_judge() frees the result. */
nicsel_config *ports_config(const struct ib_settings *ib) {
    char gid_index[24] = "auto", pkey[24] = "auto";
    if (ib->gid_index >= 0) snprintf(gid_index, sizeof gid_index, "%ld", ib->gid_index);
    if (ib->pkey >= 0) snprintf(pkey, sizeof pkey, "0x%lx", (unsigned long)ib->pkey);
    const char *settings[][2] = {
        {"policy", "ucx"},
        {"UCX_IB_GID_INDEX", gid_index},
        {"UCX_IB_SUBNET_PREFIX", ib->subnet_prefix},
        {"UCX_IB_ROCE_SUBNETS", ib->roce_subnets},
        {"UCX_IB_FLID_ROUTE", ib->flid_route ? "y" : "n"},
        {"UCX_IB_PKEY", pkey},
        /* UCP applies this list itself, and a program that uses UCT directly has none. */
        {"UCX_NET_DEVICES", "all"},
    };
    nicsel_config *config;
    nicsel_status status = nicsel_config_new(&config);
    if (!status) status = nicsel_config_ignore(config, NICSEL_IGNORE_VARIABLES | NICSEL_IGNORE_SITE_FILE);
    for (size_t i = 0; !status && i < sizeof settings / sizeof *settings; i++)
        status = nicsel_config_set(config, settings[i][0], settings[i][1]);
    if (!status) return config;
    nicsel_config_free(config);
    return NULL;
}

/* Once for each memory domain and interface. Returns NULL with nicsel_last_error() set; otherwise the caller frees
 * the result. */
nicsel_selection *ports_judge(nicsel_config *config) {
    nicsel_context *context = NULL;
    nicsel_selection *ports = NULL;
    if (config && !nicsel_context_new(config, &context)) nicsel_select(context, NULL, &ports);
    nicsel_context_free(context);
    nicsel_config_free(config);
    return ports;
}

static enum port_status status_of(const char *reason) {
    if (!strcmp(reason, "over_limit")) return PORT_NO_DEVICE;
    if (!strcmp(reason, "port_down")) return PORT_UNREACHABLE;
    if (!strcmp(reason, "bad_gid_index") || !strcmp(reason, "no_usable_gid")) return PORT_INVALID_ADDR;
    if (!strcmp(reason, "other_subnet")) return PORT_INVALID_PARAM;
    if (!strcmp(reason, "no_pkey")) return PORT_NO_ELEM;
    return PORT_UNSUPPORTED;
}

/* With PORT_OK, `*nic` has the port's gid_index and pkey_index. `why` is always set, for the debug log. */
enum port_status port_check(const nicsel_selection *ports, const char *device, uint32_t port, const nicsel_nic **nic,
                            const char **why) {
    const nicsel_verdict *verdict;
    for (size_t i = 0; (*nic = nicsel_selection_nic(ports, i)); i++) {
        if ((*nic)->port != port || strcmp((*nic)->device, device)) continue;
        *why = (*nic)->detail;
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
