/* Open MPI's choice of a libfabric NIC.
 *
 * It replaces opal_mca_common_ofi_select_provider() in opal/mca/common/ofi/common_ofi.c, with 4.1's
 * arguments, and all that only it calls. Built as a shared library, it can be preloaded into a stock 4.1.
 * NICSEL_POLICY=ompi-ofi gives the answers of Open MPI's main branch instead of nicsel's own.
 */
#include <nicsel.h>
#include <rdma/fabric.h>
#include <stdio.h>
#include <string.h>

struct fi_info *opal_mca_common_ofi_select_provider(struct fi_info *provider_list, int32_t num_local_peers,
                                                    uint16_t my_local_rank, char *cpuset, uint32_t pid) {
    struct fi_info *chosen;
    nicsel_request request;
    (void)pid;
    memset(&request, 0, sizeof request);
    request.struct_size = sizeof request;
    request.flags = NICSEL_REQUEST_HAS_LOCAL_RANK;
    request.local_rank = my_local_rank;
    request.local_size = (uint32_t)num_local_peers + 1; /* Open MPI does not count the caller. */
    request.cpus = cpuset;
    if (nicsel_select_fi_info(NULL, &request, provider_list, fi_version(), &chosen, NULL) == NICSEL_OK)
        return chosen;
    /* The caller expects no failure. */
    fprintf(stderr, "ofi: using the first provider: %s\n", nicsel_last_error());
    return provider_list;
}
