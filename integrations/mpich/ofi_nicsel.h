/* SPDX-License-Identifier: MIT */
/* MPICH's ordered list of NICs, by nicsel. ofi_nic.c includes this in place of its own. */

#include <nicsel.h>

static void log_warning(void *user, nicsel_log_level level, const char *line)
{
    (void) user;
    if (level == NICSEL_LOG_WARNING && MPIR_CVAR_DEBUG_SUMMARY) {
        fprintf(stderr, "nicsel: %s\n", line);
    }
}

static void publish_count(const char *key, int count)
{
    MPIR_Info *environment = NULL;
    char text[16];

    MPIR_Info_get_ptr(MPI_INFO_ENV, environment);
    snprintf(text, sizeof(text), "%d", count);
    MPIR_Info_set_impl(environment, key, text);
}

/* All of the rank's NICs. The policy gives MPICH's own answers, unless the user names another. */
static nicsel_selection *select_nics(struct fi_info *list)
{
    const nicsel_setting settings[] = {{"MPIR_CVAR_OFI_SKIP_IPV6", MPIR_CVAR_OFI_SKIP_IPV6 ? "1" : "0"},
                                       {"MPIR_CVAR_CH4_OFI_MAX_NICS", "-1"},
                                       {NULL, NULL}};
    const nicsel_request request = {.struct_size = sizeof(request), .flags = NICSEL_REQUEST_HAS_LOCAL_RANK,
                                    .local_rank = MPIR_Process.local_rank, .local_size = MPIR_Process.local_size,
                                    .rails = NICSEL_RAILS_ALL};
    nicsel_context *context;
    nicsel_selection *nics = NULL;
    struct fi_info *best;

    if (nicsel_context_open("mpich", settings, log_warning, NULL, &context) == NICSEL_OK) {
        nicsel_select_fi_info(context, &request, list, fi_version(), &best, &nics);
    }
    nicsel_context_free(context);
    return nics;
}

int MPIDI_OFI_init_multi_nic(struct fi_info *list)
{
    const int most = MPIR_CVAR_CH4_OFI_MAX_NICS == -1 ? MPIDI_OFI_MAX_NICS : MPL_MAX(MPIR_CVAR_CH4_OFI_MAX_NICS, 1);
    nicsel_selection *nics = select_nics(list);
    const nicsel_nic *nic;
    int count = 0, close_count = 0;

    for (size_t rail = 0; (nic = nicsel_selection_nic(nics, rail)); rail++) {
        const int place = nic->preference, is_close = nic->locality != NICSEL_LOCALITY_REMOTE;
        if (place < most && place < MPIDI_OFI_MAX_NICS) {
            MPIDI_OFI_global.prov_use[place] = fi_dupinfo(nic->fi_info);
            MPIDI_OFI_global.nic_info[place] =
                (MPIDI_OFI_nic_info_t) {.nic = MPIDI_OFI_global.prov_use[place], .id = nic->node_index, .close = is_close};
            count++;
            close_count += is_close;
        }
    }
    nicsel_selection_free(nics);

    /* A provider may work where nicsel sees no NIC. */
    if (count == 0) {
        log_warning(NULL, NICSEL_LOG_WARNING, nicsel_last_error());
        MPIDI_OFI_global.prov_use[0] = fi_dupinfo(list);
        return setup_single_nic();
    }
    publish_count("num_nics", MPIDI_OFI_global.num_nics = count);
    publish_count("num_close_nics", MPIDI_OFI_global.num_close_nics = close_count ? close_count : count);
    return MPI_SUCCESS;
}
