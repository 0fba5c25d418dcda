/* What a host library or a launcher needs: its own say over the settings, the variables, the node's plan. */
#include <unistd.h>

#include "selection.h"

/* The first NIC of a rank that is on the GPU node's second socket. Frees the config. */
static void check_config_chooses(nicsel_config *config, const char *device) {
    nicsel_context *context = context_from(config);
    nicsel_request request = empty_request();
    request.cpus = "40";
    check_chooses(context, &request, device);
    nicsel_context_free(context);
}

static nicsel_config *config_with_default(const char *name, const char *value) {
    nicsel_config *config = config_for("gpu-node");
    CHECK_OK(nicsel_config_set_default(config, name, value));
    return config;
}

static void write_site_file(char *path, const char *text) {
    int file = mkstemp(path);
    CHECK(file >= 0 && write(file, text, strlen(text)) > 0 && !close(file));
}

static void a_default_is_below_every_other_layer(void) {
    char site[] = "/tmp/nicsel-site-XXXXXX";
    write_site_file(site, "NICSEL_INCLUDE=mlx5_2\n");
    check_config_chooses(config_with_default("include", "mlx5_1"), "mlx5_1");
    setenv("NICSEL_CONF", site, 1);
    check_config_chooses(config_with_default("include", "mlx5_1"), "mlx5_2");
    setenv("NICSEL_INCLUDE", "mlx5_3", 1);
    check_config_chooses(config_with_default("include", "mlx5_1"), "mlx5_3");
    nicsel_config *config = config_with_default("include", "mlx5_1");
    CHECK_OK(nicsel_config_set(config, "include", "mlx5_5"));
    check_config_chooses(config, "mlx5_5");
    unsetenv("NICSEL_INCLUDE");

    config = config_with_default("include", "mlx5_1");
    CHECK_OK(nicsel_config_ignore(config, NICSEL_IGNORE_SITE_FILE));
    check_config_chooses(config, "mlx5_1");
    unsetenv("NICSEL_CONF");
    unlink(site);

    config = config_with_default("UCX_NET_DEVICES", "mlx5_6:1");
    CHECK_OK(nicsel_config_set(config, "policy", "ucx"));
    CHECK_FAILS(nicsel_config_set_default(config, "spread", "sockets"), NICSEL_ERR_SETTING, "spread: \"sockets\"");
    CHECK_FAILS(nicsel_config_set_default(config, "sprd", "x"), NICSEL_ERR_SETTING, "no setting \"sprd\"");
    check_config_chooses(config, "mlx5_6");

    /* A source that is named in either way replaces a default that is named in the other. */
    CHECK_OK(nicsel_config_new(&config));
    CHECK_OK(nicsel_config_set_default(config, "from", "no-such-file"));
    setenv("NICSEL_EXAMPLE", "gpu-node", 1);
    check_config_chooses(config, "mlx5_4");
    unsetenv("NICSEL_EXAMPLE");
}

static void a_typo_can_be_shut_out(void) {
    const char *typos[][2] = {{"NICSEL_SPREAD", "sockets"}, {"NICSEL_INCLUDE", "mlx"},  {"NICSEL_GPU", "99"},
                              {"NICSEL_CONF", "no-such"},   {"NICSEL_PRELOAD", "pinn"}, {"NICSEL_RAIL", "2"}};
    setenv("OMPI_COMM_WORLD_LOCAL_RANK", "1", 1);
    for (size_t i = 0; i < sizeof typos / sizeof *typos; i++) {
        setenv(typos[i][0], typos[i][1], 1);
        for (uint32_t ignored = 0; ignored <= NICSEL_IGNORE_VARIABLES; ignored++) {
            nicsel_config *config = config_for("roce-pod");
            nicsel_context *context;
            nicsel_selection *selection = NULL;
            CHECK_OK(nicsel_config_ignore(config, ignored));
            nicsel_status status = nicsel_context_new(config, &context);
            if (!status) status = nicsel_steer(context, NULL, &selection);
            CHECK_INT(status == NICSEL_OK && !nicsel_selection_warning(selection, 0), ignored);
            if (ignored) CHECK_STR(nicsel_selection_nic(selection, 0)->device, "mlx5_2");
            nicsel_selection_free(selection);
            nicsel_context_free(context);
            nicsel_config_free(config);
        }
        unsetenv(typos[i][0]);
    }
    unsetenv("OMPI_COMM_WORLD_LOCAL_RANK");

    nicsel_config *config = config_for("gpu-node");
    CHECK_FAILS(nicsel_config_ignore(config, 4), NICSEL_ERR_ARGUMENT, "0x4");
    nicsel_config_free(config);
}

/* Its value, "(unset)" if it is to be unset, or NULL if it is left alone. */
static const char *change_of(const nicsel_selection *selection, const char *name) {
    const nicsel_variable *variable;
    for (size_t i = 0; (variable = nicsel_selection_variable(selection, i)); i++)
        if (!strcmp(variable->name, name)) return variable->value ? variable->value : "(unset)";
    return NULL;
}

static nicsel_status steer_in(const char **environment, const nicsel_request *request, nicsel_selection **selection) {
    nicsel_config *config = config_for("gpu-node");
    CHECK_OK(nicsel_config_set_environment(config, (char **)environment));
    nicsel_context *context = context_from(config);
    nicsel_status status = nicsel_steer(context, request, selection);
    nicsel_context_free(context);
    return status;
}

static void a_launcher_steers_by_the_ranks_environment(void) {
    nicsel_selection *selection, *inner;
    setenv("NICSEL_SPREAD", "sockets", 1);
    setenv("UCX_NET_DEVICES", "eth0", 1);
    const char *task[] = {"junk", "SLURM_LOCALID=0", "CUDA_VISIBLE_DEVICES=5", "CUDA_VISIBLE_DEVICES=1",
                          "NCCL_IB_HCA=mlx5", "LANG=\xff", NULL};
    CHECK_OK(steer_in(task, NULL, &selection));
    CHECK_STR(change_of(selection, "UCX_NET_DEVICES"), "mlx5_5:1,lo,eth0,cuda0-mlx5_5:1");
    CHECK(!change_of(selection, "NCCL_IB_HCA"));
    CHECK_STR(nicsel_selection_rank(selection)->launcher, "Slurm");
    CHECK_STR(getenv("UCX_NET_DEVICES"), "eth0");

    /* What an outer launcher set is replaced, or unset where nothing replaces it. */
    char marks[512];
    snprintf(marks, sizeof marks, "NICSEL_MARKS=%s", change_of(selection, "NICSEL_MARKS"));
    const char *nested[] = {"UCX_NET_DEVICES=mlx5_5:1,lo,eth0,cuda0-mlx5_5:1", marks, NULL, NULL};
    nicsel_request request = request_of_rank(6, 8);
    CHECK_OK(steer_in(nested, &request, &inner));
    CHECK(!strncmp(change_of(inner, "UCX_NET_DEVICES"), "mlx5_6:1,lo,", 12));
    nicsel_selection_free(inner);
    nested[2] = "NICSEL_INCLUDE=mlx5_0";
    CHECK_INT(steer_in(nested, &request, &inner), NICSEL_NO_NIC);
    CHECK_STR(change_of(inner, "UCX_NET_DEVICES"), "(unset)");
    nicsel_selection_free(inner);
    nicsel_selection_free(selection);

    /* A process that is no rank keeps the whole node. */
    const char *script[] = {NULL};
    CHECK_OK(steer_in(script, NULL, &selection));
    CHECK(!change_of(selection, "UCX_NET_DEVICES"));
    CHECK_CONTAINS(change_of(selection, "NCCL_IB_HCA"), "mlx5_1:1,mlx5_2:1,mlx5_3:1,mlx5_4:1");
    nicsel_selection_free(selection);

    unsetenv("NICSEL_SPREAD");
    CHECK_OK(steer_in(NULL, &request, &selection));
    CHECK(!change_of(selection, "UCX_NET_DEVICES") && !nicsel_selection_variable(NULL, 0));
    nicsel_selection_free(selection);
    unsetenv("UCX_NET_DEVICES");
}

static void check_plan_is_what_each_rank_gets(const char *example, nicsel_request request) {
    nicsel_context *context = context_from(config_for(example));
    nicsel_selection *all, *own;
    size_t position = 0, size;
    CHECK_OK(nicsel_select_all(context, &request, &all));
    request.flags = NICSEL_REQUEST_HAS_LOCAL_RANK;
    for (; request.local_rank < request.local_size; request.local_rank++) {
        CHECK_OK(nicsel_select(context, &request, &own));
        for (size_t rail = 0; rail < nicsel_selection_nic_count(own); rail++) {
            const nicsel_nic *planned = nicsel_selection_nic(all, position++), *nic = nicsel_selection_nic(own, rail);
            CHECK(planned && planned->local_rank == (int32_t)request.local_rank && nic->local_rank == planned->local_rank);
            CHECK_STR(planned->device, nic->device);
            CHECK(planned->gid_index == nic->gid_index && planned->preference == nic->preference);
        }
        nicsel_selection_free(own);
    }
    CHECK_INT(nicsel_selection_nic_count(all), position);
    CHECK_CONTAINS(nicsel_selection_explanation(all), "\nlocal rank 1: mlx5_");
    CHECK_FAILS(nicsel_record_export(context, all, NULL, 0, &size), NICSEL_ERR_ARGUMENT, "whole node");
    nicsel_selection_free(all);
    nicsel_context_free(context);
}

static void the_whole_node_is_planned_at_once(void) {
    const char *cpus[] = {"40", NULL, "41", "0-3", "42"}, *gpus[] = {"3", "3", NULL, "0", "1"};
    const uint32_t rails[] = {0, 2, NICSEL_RAILS_SHARE};
    nicsel_request request = empty_request();
    request.local_size = 5;
    for (size_t i = 0; i < 6; i++) {
        request.rails = rails[i / 2];
        request.peer_cpus = cpus;
        request.peer_gpus = i % 2 ? gpus : NULL;
        check_plan_is_what_each_rank_gets("gpu-node", request);
        check_plan_is_what_each_rank_gets("two-planes", request);
    }

    nicsel_selection *all;
    nicsel_context *context = context_from(config_for("gpu-node"));
    request = empty_request();
    CHECK_FAILS(nicsel_select_all(context, &request, &all), NICSEL_ERR_SETTING, "request->local_size");
    CHECK_FAILS(nicsel_select_all(context, NULL, &all), NICSEL_ERR_ARGUMENT, "request is NULL");
    request.local_size = 7;
    CHECK_OK(nicsel_select_all(context, &request, &all));
    CHECK_INT(nicsel_selection_nic_count(all), 7);
    CHECK_STR(reason_for(all, "mlx5_0"), "port_down");
    nicsel_selection_free(all);
    nicsel_context_free(context);
}

static void cpus_are_taken_as_hwloc_and_pmix_print_them(void) {
    const char *forms[][2] = {
        {"0x0f", "0-3"},         {"0x00000003,0x80000000", "31-33"}, {"0x00000001,0x0", "32"}, {"0x3C0000000", "30-33"},
        {"hwloc:4-5,9", "4-5,9"}, {"hwloc:0x30", "4-5"},              {"0xf...f", ""},          {"hwloc:", ""},
    };
    nicsel_context *context = context_from(config_for("gpu-node"));
    nicsel_request request = empty_request();
    nicsel_selection *selection;
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        request.cpus = forms[i][0];
        CHECK_OK(nicsel_select(context, &request, &selection));
        CHECK_STR(nicsel_selection_rank(selection)->cpus, forms[i][1]);
        nicsel_selection_free(selection);
    }
    request.cpus = "0x1g";
    CHECK_FAILS(nicsel_select(context, &request, &selection), NICSEL_ERR_SETTING, "\"0x1g\" is not a CPU mask");
    nicsel_context_free(context);
}

int main(void) {
    a_default_is_below_every_other_layer();
    a_typo_can_be_shut_out();
    a_launcher_steers_by_the_ranks_environment();
    the_whole_node_is_planned_at_once();
    cpus_are_taken_as_hwloc_and_pmix_print_them();
    return 0;
}
