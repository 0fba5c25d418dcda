/* A library that has its own settings and knows where all its local ranks are bound. */
#include <nicsel.h>
#include <stdio.h>

/* NULL after saying why. */
nicsel_context *open_context(const char *users_list) {
    nicsel_config *config;
    nicsel_context *context = NULL;
    nicsel_status status = nicsel_config_new(&config);
    if (!status) status = nicsel_config_set(config, "exclude", users_list);
    if (!status) status = nicsel_context_new(config, &context);
    if (status) fprintf(stderr, "%s\n", nicsel_last_error());
    nicsel_config_free(config);
    return context;
}

nicsel_status print_nic(nicsel_context *context, uint32_t local_rank, uint32_t local_size, const char **bindings) {
    nicsel_selection *selection;
    nicsel_request request = {.struct_size = sizeof request};
    request.flags = NICSEL_REQUEST_HAS_LOCAL_RANK;
    request.local_rank = local_rank;
    request.local_size = local_size;
    request.peer_cpus = bindings; /* Such as {"0-3", "4-7", NULL}; NULL is unbound. */
    nicsel_status status = nicsel_select(context, &request, &selection);
    puts(status == NICSEL_OK ? nicsel_selection_nic(selection, 0)->device : nicsel_last_error());
    nicsel_selection_free(selection);
    return status;
}

/* all_ranks EXCLUDE CPUS...: prints the device of each rank. */
int main(int argc, const char **argv) {
    nicsel_context *context = argc > 2 ? open_context(argv[1]) : NULL;
    int failed = !context;
    for (int rank = 0; !failed && rank < argc - 2; rank++) failed = print_nic(context, rank, argc - 2, argv + 2);
    nicsel_context_free(context);
    return failed;
}
