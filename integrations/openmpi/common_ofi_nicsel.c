/* SPDX-License-Identifier: MIT */
/*
 * opal_common_ofi_select_provider(), by nicsel. common_ofi.c includes this in place of its own.
 *
 * Each rank gives nicsel the bindings of all local ranks, so all of them work out the same plan
 * for the node without talking.
 */

#include <nicsel.h>

static void free_cpusets(char **cpusets, uint32_t count)
{
    for (uint32_t i = 0; NULL != cpusets && i < count; i++) {
        free(cpusets[i]);
    }
    free(cpusets);
}

/*
 * The cpusets that the launcher published, by local rank. NULL if there are none, as under srun:
 * nicsel then goes by this process's affinity.
 */
static char **get_cpusets(uint32_t count)
{
    opal_process_name_t peer = {.jobid = OPAL_PROC_MY_NAME.jobid, .vpid = OPAL_VPID_WILDCARD};
    char *list = NULL;
    bool any = false;
    int rc;

    OPAL_MODEX_RECV_VALUE_OPTIONAL(rc, PMIX_LOCAL_PEERS, &peer, &list, PMIX_STRING);
    char **ranks = PMIX_SUCCESS == rc ? opal_argv_split(list, ',') : NULL;
    char **cpusets = calloc(count, sizeof(*cpusets));

    for (int i = 0; NULL != cpusets && i < opal_argv_count(ranks); i++) {
        uint16_t slot = 0, *slot_ptr = &slot;

        peer.vpid = strtoul(ranks[i], NULL, 10);
        OPAL_MODEX_RECV_VALUE_OPTIONAL(rc, PMIX_LOCAL_RANK, &peer, &slot_ptr, PMIX_UINT16);
        if (PMIX_SUCCESS == rc && slot < count && NULL == cpusets[slot]) {
            OPAL_MODEX_RECV_VALUE_OPTIONAL(rc, PMIX_CPUSET, &peer, &cpusets[slot], PMIX_STRING);
            any = any || NULL != cpusets[slot];
        }
    }
    opal_argv_free(ranks);
    free(list);

    if (!any) {
        free(cpusets);
        return NULL;
    }
    return cpusets;
}

static void log_line(void *user, nicsel_log_level level, const char *line)
{
    (void) user;
    (void) level;
    opal_output_verbose(1, opal_common_ofi.output, "nicsel: %s", line);
}

static void tell_user(const char *why)
{
    opal_show_help("help-common-ofi.txt", "nicsel overruled", true, opal_process_info.nodename, why);
}

/* A node of the list, or NULL, and then nicsel_last_error() says why. */
static struct fi_info *ask_nicsel(struct fi_info *list, const nicsel_request *request)
{
    nicsel_context *context;
    nicsel_selection *selection = NULL;
    const nicsel_warning *warning;
    struct fi_info *chosen = NULL;

    if (NICSEL_OK == nicsel_context_open(NULL, NULL, log_line, NULL, &context)
        && NICSEL_NO_NIC == nicsel_select_fi_info(context, request, list, fi_version(), &chosen, &selection)) {
        tell_user(nicsel_last_error());
    }
    for (size_t i = 0; NULL != (warning = nicsel_selection_warning(selection, i)); i++) {
        if (0 == strcmp(warning->code, "ignored_setting")) {
            tell_user(warning->detail);
        }
    }
    nicsel_selection_free(selection);
    nicsel_context_free(context);
    return chosen;
}

struct fi_info *opal_common_ofi_select_provider(struct fi_info *provider_list,
                                                opal_process_info_t *process_info)
{
    if (2 > count_providers(provider_list)) {
        return provider_list;
    }

    /* num_local_peers leaves this process out, but is 1 in a singleton. */
    uint32_t local_size = process_info->is_singleton ? 1 : process_info->num_local_peers + 1;
    char **cpusets = get_cpusets(local_size);
    nicsel_request request = {.struct_size = sizeof(request),
                              .flags = NICSEL_REQUEST_HAS_LOCAL_RANK,
                              .local_rank = process_info->my_local_rank,
                              .local_size = local_size,
                              .rails = 1,
                              .peer_cpus = (const char *const *) cpusets};

    struct fi_info *chosen = ask_nicsel(provider_list, &request);
    free_cpusets(cpusets, local_size);

    /* The callers expect no failure, and a provider may work where nicsel sees no NIC. */
    if (NULL == chosen) {
        opal_output_verbose(1, opal_common_ofi.output, "taking NICs in turn, since nicsel chose none: %s",
                            nicsel_last_error());
        chosen = select_provider_round_robin(provider_list, process_info->my_local_rank);
    }
    return chosen;
}
