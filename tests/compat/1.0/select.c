/* A client of release 1.0 that describes ports and a rank, and reads every kind of result. */
#include "client.h"

static const char MACHINE[] =
    "{\"format\": \"nicsel-capture\", \"version\": 1, \"machine\": {\"devices\": [], \"topology\": {"
    "\"sockets\": [{\"id\": 0, \"cpus\": \"0-3\"}, {\"id\": 1, \"cpus\": \"4-7\"}],"
    "\"numa_nodes\": [{\"id\": 0, \"cpus\": \"0-3\"}, {\"id\": 1, \"cpus\": \"4-7\"}]}}}";

enum { PORT_DOWN = 1, PORT_ACTIVE = 4 };

static void add_port(nicsel_config *config, const char *device, uint32_t state, uint32_t numa_node) {
    const nicsel_gid_info gid = {{0xfd, 1, [15] = 1}, 3, 2, "eth0"};
    nicsel_port_info *port = new_struct(sizeof *port);
    port->flags = NICSEL_PORT_HAS_NUMA_NODE;
    port->device = device;
    port->gids = &gid;
    port->gid_count = 1;
    port->port = 2;
    port->kind = NICSEL_KIND_ROCE;
    port->state = state;
    port->bandwidth_mbps = 100000;
    port->numa_node = numa_node;
    CHECK_OK(nicsel_config_add_port(config, port));
}

static void count_line(void *lines, nicsel_log_level level, const char *line) {
    CHECK(level > 0 && *line);
    ++*(int *)lines;
}

static void check_results(const nicsel_selection *selection) {
    const nicsel_nic *nic = nicsel_selection_nic(selection, 0);
    CHECK_INT(nicsel_selection_nic_count(selection), 1);
    CHECK(nic->struct_size >= sizeof *nic);
    CHECK_STR(nic->device, "near");
    CHECK(nic->port == 2 && nic->gid_index == 3 && nic->roce_version == 2 && nic->gid[0] == 0xfd);
    CHECK(nic->kind == NICSEL_KIND_ROCE && nic->locality == NICSEL_LOCALITY_NUMA_NODE);
    CHECK(nic->numa_node == 1 && nic->bandwidth_mbps == 100000);
    CHECK_CONTAINS(nic->detail, "RoCE");

    const nicsel_verdict *verdict;
    for (size_t i = 0; (verdict = nicsel_selection_verdict(selection, i)); i++)
        if (!strcmp(verdict->device, "dead")) break;
    CHECK(verdict && verdict->port == 2 && *verdict->detail);
    CHECK_STR(verdict->reason, "port_down");

    const nicsel_warning *warning;
    for (size_t i = 0; (warning = nicsel_selection_warning(selection, i)); i++)
        if (!strcmp(warning->code, "unmatched_item")) break;
    CHECK(warning);
    CHECK_CONTAINS(warning->detail, "absent");
    CHECK_CONTAINS(nicsel_selection_explanation(selection), "near");
}

int main(void) {
    nicsel_config *config;
    int lines = 0;
    CHECK_INT(atoi(nicsel_version()), NICSEL_VERSION_MAJOR);
    CHECK_OK(nicsel_config_new(&config));
    CHECK_OK(nicsel_config_set(config, "exclude", "absent"));
    CHECK_OK(nicsel_config_set_topology(config, MACHINE, strlen(MACHINE)));
    CHECK_OK(nicsel_config_set_log(config, count_line, &lines));
    add_port(config, "far", PORT_ACTIVE, 0);
    add_port(config, "dead", PORT_DOWN, 1);
    add_port(config, "near", PORT_ACTIVE, 1);
    nicsel_context *context = context_from(config);
    CHECK_OK(nicsel_context_refresh(context));

    nicsel_selection *selection;
    const char *bindings[] = {"5", "0"};
    nicsel_request *request = new_struct(sizeof *request);
    request->flags = NICSEL_REQUEST_HAS_LOCAL_RANK;
    request->local_size = 2;
    request->peer_cpus = bindings;
    CHECK_OK(nicsel_select(context, request, &selection));
    check_results(selection);
    CHECK(lines > 0);
    nicsel_selection_free(selection);

    /* The last field is read too. */
    request->destination = "no address";
    CHECK_INT(nicsel_select(context, request, &selection), NICSEL_ERR_SETTING);
    CHECK_CONTAINS(nicsel_last_error(), "no address");
    nicsel_context_free(context);
    return 0;
}
