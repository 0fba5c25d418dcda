/* The device and port scan of Open MPI 4.1's openib BTL.
 *
 * It replaces the sorting and filtering of devices in btl_openib_component_init(), and the tests of a port
 * in init_one_device() and init_one_port(). The OMPI_MCA_btl_openib_* variables keep their meaning.
 */
#include <nicsel.h>
#include <stdio.h>

/* Sets up the modules of one LID: the port's base LID plus `lid_offset`. */
typedef void add_modules_fn(const nicsel_nic *port, uint32_t lid_offset);

/* Opens nothing. Returns NULL after a bad parameter; otherwise the caller frees the result. */
nicsel_selection *openib_scan(struct ibv_device **devices, add_modules_fn *add_modules) {
    nicsel_config *config;
    nicsel_context *context = NULL;
    nicsel_selection *scan = NULL;
    const nicsel_nic *port;
    if (!nicsel_config_new(&config) && !nicsel_config_set(config, "policy", "ompi-openib") &&
        !nicsel_context_new(config, &context))
        nicsel_select_ibv_device(context, NULL, devices, &scan);
    if (!scan) fprintf(stderr, "openib: %s\n", nicsel_last_error());
    nicsel_context_free(context);
    nicsel_config_free(config);

    for (size_t i = 0; (port = nicsel_selection_nic(scan, i)); i++)
        for (uint32_t lid = 0; lid < port->lid_count; lid++) add_modules(port, lid);
    return scan;
}

/* For when a peer turns out to be unreachable: until then, a refused port is no cause for a warning. */
void openib_explain(const nicsel_selection *scan, FILE *out) {
    const nicsel_verdict *verdict;
    for (size_t i = 0; (verdict = nicsel_selection_verdict(scan, i)); i++)
        fprintf(out, "openib: not using %s:%u: %s\n", verdict->device, verdict->port, verdict->detail);
}
