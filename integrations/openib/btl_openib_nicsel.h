/* SPDX-License-Identifier: MIT */
/* The openib BTL's port scan, by nicsel. btl_openib_component.c includes this in place of its own. */

#include <nicsel.h>

static int init_one_device(opal_list_t *btl_list, struct ibv_device *ib_dev);

static nicsel_context *nicsel;
/* The latest choice, and the one before it, whose ports have been set up already. */
static nicsel_selection *chosen, *earlier;

static void log_line(void *user, nicsel_log_level level, const char *line)
{
    (void) user;
    opal_output_verbose(NICSEL_LOG_WARNING == level ? 1 : 5, opal_btl_base_framework.framework_output, "openib: %s", line);
}

static const char *decimal(char text[16], int number)
{
    snprintf(text, 16, "%d", number);
    return text;
}
#define NUMBER(number) decimal((char[16]){0}, number)

/* The values are those that the MCA has parsed, from wherever they came. */
static bool open_nicsel(void)
{
    const mca_btl_openib_component_t *mca = &mca_btl_openib_component;
    const char *type = BTL_OPENIB_DT_IB == mca->device_type ? "infiniband"
                       : BTL_OPENIB_DT_IWARP == mca->device_type ? "iwarp" : "all";
    const nicsel_setting settings[] = {{"btl_openib_if_include", mca->if_include},
                                       {"btl_openib_if_exclude", mca->if_exclude},
                                       {"btl_openib_ipaddr_include", mca->ipaddr_include},
                                       {"btl_openib_ipaddr_exclude", mca->ipaddr_exclude},
                                       {"btl_openib_device_type", type},
                                       {"btl_openib_allow_ib", NUMBER(mca->allow_ib)},
                                       {"btl_openib_max_btls", NUMBER(mca->ib_max_btls)},
                                       {"btl_openib_pkey", NUMBER(mca->ib_pkey_val)},
                                       {"btl_openib_gid_index", NUMBER(mca->gid_index)},
                                       {"btl_openib_max_lmc", NUMBER(mca->max_lmc)},
                                       {"btl_openib_btls_per_lid", NUMBER(mca->btls_per_lid)},
                                       {"btl_openib_ignore_locality", NUMBER(mca->ignore_locality)},
                                       {NULL, NULL}};

    if (NICSEL_OK != nicsel_context_open("ompi-openib", settings, log_line, NULL, &nicsel)) {
        BTL_ERROR(("%s", nicsel_last_error()));
    }
    return NULL != nicsel;
}

static void close_nicsel(void)
{
    nicsel_selection_free(chosen);
    nicsel_selection_free(earlier);
    nicsel_context_free(nicsel);
    chosen = earlier = NULL;
    nicsel = NULL;
}

/* NULL unless the port is chosen now, and was not before. */
static const nicsel_nic *chosen_port(struct ibv_device *device, uint32_t port)
{
    const char *name = ibv_get_device_name(device);

    return nicsel_selection_find(earlier, name, port, NULL) ? NULL : nicsel_selection_find(chosen, name, port, NULL);
}

/* Counts a device's newly chosen ports, and lists them if there is room. */
static int list_new_ports(struct ibv_device *device, int *ports)
{
    const nicsel_nic *nic;
    int count = 0;

    for (size_t rail = 0; NULL != (nic = nicsel_selection_nic(chosen, rail)); rail++) {
        if (nic != chosen_port(device, nic->port)) continue;
        if (NULL != ports) ports[count] = nic->port;
        count++;
    }
    return count;
}
#define new_ports_of(device, ports) list_new_ports((device)->ib_dev, ports)

/* Port 0 stands for all of the device's. */
static void report_unopened(struct ibv_device *device, uint32_t port)
{
    const nicsel_nic *nic;

    for (size_t rail = 0; NULL != (nic = nicsel_selection_nic(chosen, rail)); rail++) {
        if (nic->ibv_device == device && (0 == port || nic->port == port)) nicsel_report_unopened(nicsel, chosen, rail);
    }
}

/* Opens only the devices that have a chosen port. If one will not open, the next ports get their turn. */
static int init_chosen_devices(opal_list_t *btl_list, struct ibv_device **devices)
{
    bool any_refused = false;

    nicsel_selection_free(earlier);
    earlier = chosen;
    nicsel_select_ibv_device(nicsel, NULL, devices, &chosen);
    for (struct ibv_device **device = devices; NULL != *device; device++) {
        int rc = list_new_ports(*device, NULL) ? init_one_device(btl_list, *device) : OPAL_ERR_NOT_AVAILABLE;
        if (OPAL_ERR_NOT_AVAILABLE == rc) {
            num_devices_intentionally_ignored++;
        } else if (OPAL_ERR_NOT_SUPPORTED == rc) {
            report_unopened(*device, 0);
            any_refused = true;
        } else if (OPAL_SUCCESS != rc) {
            return rc;
        }
    }
    return any_refused ? init_chosen_devices(btl_list, devices) : OPAL_SUCCESS;
}

/* No connection manager takes the module's port. Any modules of the next ports join the list, and need room. */
static int replace_port(mca_btl_openib_module_t *module, opal_list_t *btl_list, struct ibv_device **devices,
                        mca_btl_base_module_t ***btls)
{
    mca_btl_openib_component_t *mca = &mca_btl_openib_component;

    report_unopened(module->device->ib_dev, module->port_num);
    mca->ib_num_btls--;
    int rc = init_chosen_devices(btl_list, devices);
    size_t size = (mca->ib_num_btls + 1) * sizeof(void *);
    *btls = realloc(*btls, size);
    mca->openib_btls = realloc(mca->openib_btls, size);
    return NULL != *btls && NULL != mca->openib_btls ? rc : OPAL_ERR_OUT_OF_RESOURCE;
}
