/* SPDX-License-Identifier: MIT */
/* UCX's checks of a port, and its choice of a GID and a partition, by nicsel. ib_device.c includes this. */

#include <nicsel.h>
#include <pthread.h>

/* One reading of the machine. Each memory domain judges it by its own settings. */
static pthread_mutex_t uct_ib_nicsel_lock = PTHREAD_MUTEX_INITIALIZER;
static nicsel_context *uct_ib_nicsel_machine;

static void uct_ib_nicsel_log(void *user, nicsel_log_level level, const char *line)
{
    (void)user;
    ucs_log((level == NICSEL_LOG_WARNING) ? UCS_LOG_LEVEL_DIAG : UCS_LOG_LEVEL_DEBUG, "nicsel: %s", line);
}

/* The values are those that UCX has parsed, from wherever they came. UCP applies UCX_NET_DEVICES itself. */
static ucs_status_t uct_ib_nicsel_judge(uct_ib_md_t *md, const char *subnet_prefix, const char *pkey,
                                        nicsel_selection **ports_p)
{
    nicsel_request request    = {.struct_size = sizeof(request), .rails = NICSEL_RAILS_ALL};
    char gid_index[24]        = "auto";
    nicsel_setting settings[] = {{"UCX_IB_GID_INDEX", gid_index}, {"UCX_IB_SUBNET_PREFIX", subnet_prefix},
                                 {"UCX_IB_PKEY", pkey}, {NULL, NULL}};
    nicsel_context *context;

    if (md->config.gid_index != UCS_ULUNITS_AUTO) {
        snprintf(gid_index, sizeof(gid_index), "%lu", md->config.gid_index);
    }
    *ports_p = NULL;
    if (nicsel_context_derive(uct_ib_nicsel_machine, settings, &context) == NICSEL_OK) {
        nicsel_select(context, &request, ports_p);
    }
    nicsel_context_free(context);
    if (*ports_p == NULL) {
        ucs_error("nicsel: %s", nicsel_last_error());
        return UCS_ERR_INVALID_PARAM;
    }
    return UCS_OK;
}

/* A domain may be opened long after the first, when a port has come up or gone down. */
static int uct_ib_nicsel_is_stale(uct_ib_md_t *md)
{
    const nicsel_verdict *verdict;
    int port, is_down;

    for (port = md->dev.first_port; port < md->dev.first_port + md->dev.num_ports; ++port) {
        if (nicsel_selection_find(md->ports, uct_ib_device_name(&md->dev), port, &verdict) == NULL && verdict == NULL) {
            return 1;
        }
        is_down = (verdict != NULL) && !strcmp(verdict->reason, "port_down");
        if (is_down != (uct_ib_device_port_attr(&md->dev, port)->state != IBV_PORT_ACTIVE)) {
            return 1;
        }
    }
    return 0;
}

ucs_status_t uct_ib_md_judge_ports(uct_ib_md_t *md, const char *subnet_prefix)
{
    static const nicsel_setting untold[] = {{"UCX_NET_DEVICES", ""}, {"UCX_IB_GID_INDEX", ""}, {"UCX_IB_PKEY", ""},
                                            {"UCX_IB_SUBNET_PREFIX", ""}, {NULL, NULL}};
    ucs_status_t status;

    pthread_mutex_lock(&uct_ib_nicsel_lock);
    if (uct_ib_nicsel_machine == NULL) {
        nicsel_context_open("ucx", untold, uct_ib_nicsel_log, NULL, &uct_ib_nicsel_machine);
    }
    pthread_mutex_unlock(&uct_ib_nicsel_lock);

    status = uct_ib_nicsel_judge(md, subnet_prefix, "auto", &md->ports);
    if ((status == UCS_OK) && uct_ib_nicsel_is_stale(md)) {
        uct_ib_md_forget_ports(md);
        nicsel_context_refresh(uct_ib_nicsel_machine);
        status = uct_ib_nicsel_judge(md, subnet_prefix, "auto", &md->ports);
    }
    return status;
}

void uct_ib_md_forget_ports(uct_ib_md_t *md)
{
    nicsel_selection_free(md->ports);
    md->ports = NULL;
}

static ucs_status_t uct_ib_nicsel_check(const nicsel_selection *ports, uct_ib_device_t *dev, uint8_t port_num,
                                        const nicsel_nic **nic_p)
{
    const nicsel_verdict *verdict;
    const nicsel_nic *nic = nicsel_selection_find(ports, uct_ib_device_name(dev), port_num, &verdict);

    if (nic_p != NULL) {
        *nic_p = nic;
    }
    if (nic != NULL) {
        return UCS_OK;
    }
    return (verdict == NULL) ? UCS_ERR_NO_DEVICE : UCS_ERR_UNSUPPORTED;
}

ucs_status_t uct_ib_device_select_gid(uct_ib_device_t *dev, uint8_t port_num, uct_ib_device_gid_info_t *gid_info)
{
    const nicsel_nic *nic;
    ucs_status_t status = uct_ib_nicsel_check(ucs_container_of(dev, uct_ib_md_t, dev)->ports, dev, port_num, &nic);

    if (status != UCS_OK) {
        return status;
    }
    return uct_ib_device_query_gid_info(dev->ibv_context, nic->device, port_num, nic->gid_index, gid_info);
}

ucs_status_t uct_ib_md_select_pkey(uct_ib_md_t *md, uint8_t port_num, unsigned pkey, uint16_t *index_p, uint16_t *pkey_p)
{
    nicsel_selection *in_partition = NULL;
    ucs_status_t status            = UCS_OK;
    const nicsel_nic *nic;
    char text[16];

    if (pkey != UCS_HEXUNITS_AUTO) {
        snprintf(text, sizeof(text), "0x%x", pkey);
        status = uct_ib_nicsel_judge(md, "", text, &in_partition);
    }
    if (status == UCS_OK) {
        status = uct_ib_nicsel_check(in_partition ? in_partition : md->ports, &md->dev, port_num, &nic);
    }
    if (status == UCS_OK) {
        *index_p = nic->pkey_index;
        *pkey_p  = nic->pkey ? nic->pkey : UCT_IB_PKEY_DEFAULT;
    }
    nicsel_selection_free(in_partition);
    return status;
}
