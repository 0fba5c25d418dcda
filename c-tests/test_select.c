/* Selection through the C API, on the built-in machines.
 * Needs: libibverbs
 */
#include <infiniband/verbs.h>

#include "selection.h"

static void the_common_case_is_one_call(void) {
    nicsel_selection *selection;
    setenv("NICSEL_EXAMPLE", "roce-pod", 1);
    setenv("OMPI_COMM_WORLD_LOCAL_RANK", "1", 1);
    CHECK_OK(nicsel_select(NULL, NULL, &selection));
    unsetenv("NICSEL_EXAMPLE");
    unsetenv("OMPI_COMM_WORLD_LOCAL_RANK");

    const nicsel_nic *nic = nicsel_selection_nic(selection, 0);
    const uint8_t gid[16] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 198, 51, 100, 12};
    CHECK_INT(nicsel_selection_nic_count(selection), 1);
    CHECK_INT(nic->struct_size, sizeof *nic);
    CHECK_STR(nic->device, "mlx5_2");
    CHECK(nic->port == 1 && nic->gid_index == 7 && nic->roce_version == 2 && !memcmp(nic->gid, gid, sizeof gid));
    CHECK(nic->kind == NICSEL_KIND_ROCE && nic->numa_node == 1 && nic->bandwidth_mbps == 100000);
    CHECK(!nic->ibv_device && !nic->fi_info && !nicsel_selection_nic(selection, 1));
    CHECK_STR(nic->pci_address, "0000:90:00.0");
    CHECK_STR(nic->netdev, "net2");
    CHECK_STR(reason_for(selection, "mlx5_0"), "no_device_node");
    CHECK_CONTAINS(nicsel_selection_explanation(selection), "\nnot mlx5_3:1 (no_device_node): /dev/infiniband/uverbs3");
    nicsel_selection_free(selection);
}

static void no_nic_is_a_result_that_outlives_its_context(void) {
    nicsel_config *config = config_for("bluefield2");
    nicsel_selection *selection;
    CHECK_OK(nicsel_config_set(config, "include", "mlx5_0, mlx5_9"));
    nicsel_context *context = context_from(config);
    CHECK_FAILS(nicsel_select(context, NULL, &selection), NICSEL_NO_NIC, "its GID table is empty");
    nicsel_context_free(context);
    CHECK(nicsel_selection_nic_count(selection) == 0 && !nicsel_selection_nic(selection, 0));
    CHECK_STR(reason_for(selection, "mlx5_0"), "no_gids");
    CHECK_STR(nicsel_selection_warning(selection, 0)->code, "unmatched_item");
    CHECK(!nicsel_selection_warning(selection, 1));
    nicsel_selection_free(selection);
}

static void a_request_says_where_ranks_are(void) {
    nicsel_context *context = context_from(config_for("gpu-node"));
    nicsel_request request = empty_request();
    request.gpu = "0000:44:00.0";
    check_chooses(context, &request, "mlx5_7");

    /* No usual layout: only the peers' bindings can tell rank 3 that it is third on its socket. */
    const char *bindings[] = {"40", NULL, "41", "42-43"};
    request = request_of_rank(3, 4);
    request.peer_cpus = bindings;
    check_chooses(context, &request, "mlx5_6");
    request.gpu = "3"; /* It counts for more, so the bindings are of no use. */
    check_chooses(context, &request, "mlx5_3");
    request.gpu = NULL;
    request.peer_cpus = NULL;
    request.cpus = bindings[3];
    request.flags |= NICSEL_REQUEST_HAS_PACKAGE_RANK;
    request.package_rank = 2;
    check_chooses(context, &request, "mlx5_6");

    nicsel_selection *selection;
    request.rails = NICSEL_RAILS_ALL;
    CHECK_OK(nicsel_select(context, &request, &selection));
    CHECK_INT(nicsel_selection_nic_count(selection), 7);
    CHECK_INT(nicsel_selection_nic(selection, 0)->locality, NICSEL_LOCALITY_REMOTE);
    CHECK_INT(nicsel_selection_nic(selection, 6)->locality, NICSEL_LOCALITY_NUMA_NODE);
    nicsel_selection_free(selection);
    nicsel_context_free(context);

    context = context_from(config_for("two-planes"));
    request = empty_request();
    request.gpu = "2";
    request.destination = "10.72.9.9";
    check_chooses(context, &request, "mlx5_5");
    nicsel_context_free(context);
}

static void the_gpu_is_found_and_reported(void) {
    nicsel_selection *selection;
    setenv("LOCAL_RANK", "1", 1);
    setenv("LOCAL_WORLD_SIZE", "2", 1);
    setenv("CUDA_VISIBLE_DEVICES", "2,3", 1);
    nicsel_context *context = context_from(config_for("two-planes"));
    unsetenv("LOCAL_RANK");
    unsetenv("LOCAL_WORLD_SIZE");
    unsetenv("CUDA_VISIBLE_DEVICES");

    nicsel_request request = empty_request();
    request.rails = NICSEL_RAILS_SHARE;
    CHECK_OK(nicsel_select(context, &request, &selection));
    CHECK_INT(nicsel_selection_nic_count(selection), 2);
    CHECK_STR(nicsel_selection_nic(selection, 0)->device, "mlx5_6");
    CHECK_STR(nicsel_selection_nic(selection, 1)->device, "mlx5_7");

    const nicsel_rank *rank = nicsel_selection_rank(selection);
    CHECK_INT(rank->struct_size, sizeof *rank);
    CHECK(rank->local_rank == 1 && rank->local_size == 2 && rank->gpu_index == 3);
    CHECK_STR(rank->launcher, "torchrun");
    CHECK_STR(rank->cpus, "");
    CHECK_CONTAINS(rank->detail, "CUDA_VISIBLE_DEVICES");
    CHECK_CONTAINS(rank->detail, rank->gpu_pci_address);
    CHECK_CONTAINS(nicsel_selection_explanation(selection), "\nGPU 3 at 0000:");
    CHECK(!nicsel_selection_rank(NULL));
    nicsel_selection_free(selection);
    nicsel_context_free(context);
}

static void the_callers_device_list(void) {
    static struct ibv_device devices[3];
    struct ibv_device *list[] = {&devices[0], &devices[1], &devices[2], NULL};
    strcpy(devices[0].name, "mlx5_0");
    memset(devices[1].name, 'x', sizeof devices[1].name);
    strcpy(devices[2].name, "mlx5_6");
    nicsel_context *context = context_from(config_for("gpu-node"));
    nicsel_selection *selection;
    CHECK_OK(nicsel_select_ibv_device(context, NULL, list, &selection));
    CHECK(nicsel_selection_nic(selection, 0)->ibv_device == &devices[2]);
    CHECK_STR(reason_for(selection, "mlx5_0"), "port_down");
    CHECK_STR(reason_for(selection, "mlx5_1"), "not_listed");
    nicsel_selection_free(selection);
    CHECK_INT(nicsel_select_ibv_device(context, NULL, &list[3], &selection), NICSEL_NO_NIC);
    nicsel_selection_free(selection);
    nicsel_context_free(context);
}

static void ports_described_by_hand_on_a_topology_given_as_text(void) {
    static char xml[8192];
    FILE *file = fopen("tests/data/small.hwloc.xml", "r");
    CHECK(file);
    size_t length = fread(xml, 1, sizeof xml - 1, file);
    fclose(file);
    nicsel_config *config;
    CHECK_OK(nicsel_config_new(&config));
    CHECK_OK(nicsel_config_set_topology(config, xml, length + 1));

    const nicsel_gid_info gids[] = {{{0xfe, 0x80, 0, 0, 0, 0, 0, 0, 1}, 0, 2, NULL}, {{0xfd, 1}, 5, 2, "eth0"}};
    const struct { const char *name, *pci; uint32_t state, gid_count; } ports[] = {
        {"down", NULL, IBV_PORT_DOWN, 2}, {"bare", NULL, IBV_PORT_ACTIVE, 0}, {"by_node", NULL, 0, 2}, {"by_pci", "81:00.0", 0, 2}};
    for (size_t i = 0; i < 4; i++) {
        nicsel_port_info port;
        memset(&port, 0, sizeof port);
        port.struct_size = sizeof port;
        port.flags = ports[i].pci ? 0 : NICSEL_PORT_HAS_NUMA_NODE;
        port.device = ports[i].name;
        port.pci_address = ports[i].pci;
        port.kind = NICSEL_KIND_ROCE;
        port.state = ports[i].state;
        port.gids = gids;
        port.gid_count = ports[i].gid_count;
        CHECK_OK(nicsel_config_add_port(config, &port));
    }
    nicsel_context *context = context_from(config);
    nicsel_request request = empty_request();
    request.cpus = "4";
    check_chooses(context, &request, "by_pci");

    nicsel_selection *selection;
    request.cpus = "0";
    CHECK_OK(nicsel_select(context, &request, &selection));
    CHECK_STR(nicsel_selection_nic(selection, 0)->device, "by_node");
    CHECK_INT(nicsel_selection_nic(selection, 0)->gid_index, 5);
    CHECK_STR(reason_for(selection, "down"), "port_down");
    CHECK_STR(reason_for(selection, "bare"), "no_gids");
    CHECK(!reason_for(selection, "mlx5_0"));
    nicsel_selection_free(selection);
    nicsel_context_free(context);
}

static void count_lines(void *counts, nicsel_log_level level, const char *line) {
    CHECK_CONTAINS(line, level == NICSEL_LOG_WARNING ? "span 2 subnets" : "mlx5_");
    ((int *)counts)[level]++;
}

static void the_log_goes_to_the_callback(void) {
    int counts[3] = {0, 0, 0};
    nicsel_config *config = config_for("two-planes");
    CHECK_OK(nicsel_config_set_log(config, count_lines, counts));
    nicsel_context *context = context_from(config);
    check_chooses(context, NULL, "mlx5_0");
    CHECK(counts[NICSEL_LOG_WARNING] == 1 && counts[NICSEL_LOG_INFO] == 16);
    nicsel_context_free(context);
}

int main(void) {
    CHECK_STR(nicsel_last_error(), "");
    CHECK_INT(atoi(nicsel_version()), NICSEL_VERSION_MAJOR);
    CHECK_INT(atoi(strchr(nicsel_version(), '.') + 1), NICSEL_VERSION_MINOR);
    the_common_case_is_one_call();
    no_nic_is_a_result_that_outlives_its_context();
    a_request_says_where_ranks_are();
    the_gpu_is_found_and_reported();
    the_callers_device_list();
    ports_described_by_hand_on_a_topology_given_as_text();
    the_log_goes_to_the_callback();
    return 0;
}
