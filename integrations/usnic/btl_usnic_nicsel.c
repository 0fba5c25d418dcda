/* SPDX-License-Identifier: MIT */
/* The usnic BTL's interfaces, and their pairs with a peer's. Module n is rail n, here and at the peer. */

#include "opal_config.h"

#include "opal/mca/pmix/pmix.h"

#include "btl_usnic_compat.h"
#include "btl_usnic.h"
#include "btl_usnic_module.h"
#include "btl_usnic_proc.h"
#include "btl_usnic_util.h"

#define MODEX_KEY "btl.usnic.nicsel"
enum { MOST_RAILS = 32 };

static nicsel_context *context;
static nicsel_selection *rails;
static unsigned char record[8192];
static size_t record_size;

static void log_line(void *user, nicsel_log_level level, const char *line)
{
    (void) user;
    opal_output_verbose(NICSEL_LOG_WARNING == level ? 1 : 5, USNIC_OUT, "btl:usnic: %s", line);
}

static bool succeeded(nicsel_status status)
{
    if (NICSEL_OK != status) {
        log_line(NULL, NICSEL_LOG_WARNING, nicsel_last_error());
    }
    return NICSEL_OK == status;
}

static bool select_rails(struct fi_info *list)
{
    nicsel_request request = {.struct_size = sizeof(request), .rails = NICSEL_RAILS_ALL};
    struct fi_info *best;

    nicsel_selection_free(rails);
    return succeeded(nicsel_select_fi_info(context, &request, list, fi_version(), &best, &rails));
}

bool opal_btl_usnic_nicsel_select(struct fi_info *list)
{
    const nicsel_setting settings[] = {{"policy", "all"},
                                       {"include", mca_btl_usnic_component.if_include},
                                       {"exclude", mca_btl_usnic_component.if_exclude},
                                       {NULL, NULL}};

    return succeeded(nicsel_context_open(NULL, settings, log_line, NULL, &context)) && select_rails(list);
}

bool opal_btl_usnic_nicsel_wants(const struct fi_info *info)
{
    const nicsel_nic *nic;

    for (size_t rail = 0; NULL != (nic = nicsel_selection_nic(rails, rail)); rail++) {
        if (nic->fi_info == info) {
            return true;
        }
    }
    return false;
}

void opal_btl_usnic_nicsel_prefix(opal_btl_usnic_module_t *module)
{
    module->prefix.struct_size = sizeof(module->prefix);
    if (NICSEL_OK != nicsel_prefix_init(module->fabric_info, fi_version(), &module->prefix)) {
        opal_btl_usnic_util_abort(nicsel_last_error(), __FILE__, __LINE__);
    }
}

/* Once the modules are up. The record must lack each NIC that has no module. */
bool opal_btl_usnic_nicsel_publish(struct fi_info *list)
{
    opal_btl_usnic_module_t **modules = mca_btl_usnic_component.usnic_active_modules;
    const nicsel_nic *nic;
    int next = 0, rc;

    for (size_t rail = 0; NULL != (nic = nicsel_selection_nic(rails, rail)); rail++) {
        if (next == mca_btl_usnic_component.num_modules || modules[next]->fabric_info != nic->fi_info) {
            nicsel_report_unopened(context, rails, rail);
        } else {
            modules[next++]->numa_distance = mca_btl_usnic_component.want_numa_device_assignment ? nic->locality : 0;
        }
    }
    if (!select_rails(list) || !succeeded(nicsel_record_export(context, rails, record, sizeof(record), &record_size))) {
        return false;
    }
    OPAL_MODEX_SEND_STRING(rc, OPAL_PMIX_REMOTE, MODEX_KEY, record, record_size);
    return OPAL_SUCCESS == rc;
}

void opal_btl_usnic_nicsel_match(opal_btl_usnic_proc_t *proc)
{
    nicsel_pair pairs[MOST_RAILS];
    uint8_t *theirs = NULL;
    size_t size = 0, count = 0;
    int rc;

    OPAL_MODEX_RECV_STRING(rc, MODEX_KEY, &proc->proc_opal->proc_name, &theirs, &size);
    if (OPAL_SUCCESS == rc) {
        proc->proc_match_exists = succeeded(nicsel_record_pair(record, record_size, theirs, size, pairs, MOST_RAILS, &count));
    }
    for (size_t i = 0; i < count; i++) {
        proc->proc_ep_match_table[pairs[i].rail] = pairs[i].peer_rail;
    }
    free(theirs);
}

void opal_btl_usnic_nicsel_close(void)
{
    nicsel_selection_free(rails);
    nicsel_context_free(context);
    rails = NULL;
    context = NULL;
}
