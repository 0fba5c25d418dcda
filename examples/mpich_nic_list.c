/* MPICH's ordered list of NICs, for its ch4:ofi netmod.
 *
 * It replaces what ofi_nic.c does to fill prov_use[] and nic_info[]: dropping entries, sorting them, finding the
 * close ones and rotating those. MPICH passes in its control variables, which MPI_T can also set, so no variable has
 * a say here.
 */
#include <nicsel.h>
#include <rdma/fabric.h>
#include <stdio.h>
#include <string.h>

enum { MAX_NICS = 128 };

struct nic_list {
    struct {
        struct fi_info *entry; /* a node of the caller's list */
        int id;                /* the same for every rank of the node */
    } nics[MAX_NICS];          /* best first; MPICH opens as many as MPIR_CVAR_CH4_OFI_MAX_NICS says */
    int count;
    int close_count; /* the first so many are close */
};

/* `policy` is "mpich" for today's answers, or "auto". Returns NULL with nicsel_last_error() set; otherwise
 * nic_list_fill() frees the result. */
nicsel_config *nic_list_config(const char *policy, int pref_nic, int skip_ipv6) {
    char preferred[16];
    nicsel_config *config;
    snprintf(preferred, sizeof preferred, "%d", pref_nic);
    if (!nicsel_config_new(&config) &&
        !nicsel_config_ignore(config, NICSEL_IGNORE_VARIABLES | NICSEL_IGNORE_SITE_FILE) &&
        !nicsel_config_set(config, "policy", policy) &&
        !nicsel_config_set(config, "MPIR_CVAR_CH4_OFI_PREF_NIC", preferred) &&
        !nicsel_config_set(config, "MPIR_CVAR_CH4_OFI_MAX_NICS", "-1") &&
        !nicsel_config_set(config, "MPIR_CVAR_OFI_SKIP_IPV6", skip_ipv6 ? "true" : "false"))
        return config;
    nicsel_config_free(config);
    return NULL;
}

/* A rank that asks for one NIC is told which others would have done as well. `locality` cannot say that: on a
 * Slingshot node, MPICH takes only one of a NUMA node's two NICs as close to it. */
static int count_close(const nicsel_selection *one) {
    const nicsel_verdict *verdict;
    int close = 1;
    for (size_t i = 0; (verdict = nicsel_selection_verdict(one, i)); i++) close += !strcmp(verdict->reason, "balanced");
    return close;
}

/* `rank` has the local rank and size, and `peer_cpus` if the ranks have exchanged their bindings. After any status
 * but NICSEL_OK the list is empty, and nicsel_last_error() says why. */
nicsel_status nic_list_fill(nicsel_config *config, nicsel_request rank, struct fi_info *entries, struct nic_list *list) {
    nicsel_context *context = NULL;
    nicsel_selection *one = NULL, *all = NULL;
    const nicsel_nic *nic;
    struct fi_info *first;
    nicsel_status status = config ? nicsel_context_new(config, &context) : NICSEL_ERR_SETTING;
    rank.rails = 1;
    if (!status) status = nicsel_select_fi_info(context, &rank, entries, fi_version(), &first, &one);
    rank.rails = NICSEL_RAILS_ALL;
    if (!status) status = nicsel_select_fi_info(context, &rank, entries, fi_version(), &first, &all);

    memset(list, 0, sizeof *list);
    for (size_t i = 0; (nic = nicsel_selection_nic(all, i)); i++) {
        if (nic->preference >= MAX_NICS) continue;
        list->nics[nic->preference].entry = nic->fi_info;
        list->nics[nic->preference].id = (int)nic->node_index;
        list->count++;
    }
    list->close_count = count_close(one) < list->count ? count_close(one) : list->count;

    nicsel_selection_free(one);
    nicsel_selection_free(all);
    nicsel_context_free(context);
    nicsel_config_free(config);
    return status;
}
