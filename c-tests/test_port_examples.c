/* The openib and UCX examples, on machines that the lab cannot have.
 * Needs: libibverbs
 */
#include <ctype.h>
#include <infiniband/verbs.h>
#include <unistd.h>

#include "../examples/openib_port_scan.c"
#include "../examples/ucx_port_check.c"
#include "check.h"

static const char CAPTURE[] =
    "{\"format\": \"nicsel-capture\", \"version\": 1, \"machine\": {\"devices\": ["
    "{\"name\": \"mlx4_0\", \"ports\": ["
    " {\"number\": 1, \"kind\": \"infiniband\", \"link_layer\": \"infiniband\", \"lmc\": 2,"
    "  \"pkeys\": [32767, 32786, 32820]},"
    " {\"number\": 2, \"kind\": \"roce\", \"link_layer\": \"ethernet\"}]}]}}";

static struct ibv_device device;
static char modules[256];

static void add_modules(const nicsel_nic *port, uint32_t lid_offset) {
    CHECK(port->ibv_device == &device);
    sprintf(modules + strlen(modules), "%u+%u ", port->port, lid_offset);
}

static nicsel_selection *scan(void) {
    struct ibv_device *devices[] = {&device, NULL};
    strcpy(device.name, "mlx4_0");
    modules[0] = 0;
    return openib_scan(devices, add_modules);
}

static void openib(void) {
    char path[] = "/tmp/nicsel-capture-XXXXXX", explanation[512] = "";
    int file = mkstemp(path);
    CHECK_INT(write(file, CAPTURE, strlen(CAPTURE)), strlen(CAPTURE));
    close(file);
    setenv("NICSEL_FROM", path, 1);

    nicsel_selection *selection = scan();
    CHECK_STR(modules, "2+0 ");
    FILE *out = fmemopen(explanation, sizeof explanation, "w");
    openib_explain(selection, out);
    fclose(out);
    CHECK_CONTAINS(explanation, "not using mlx4_0:1: openib leaves InfiniBand to UCX");
    nicsel_selection_free(selection);

    setenv("OMPI_MCA_btl_openib_allow_ib", "true", 1);
    setenv("OMPI_MCA_btl_openib_max_lmc", "0", 1);
    nicsel_selection_free(scan());
    CHECK_STR(modules, "1+0 1+1 1+2 1+3 2+0 ");

    setenv("OMPI_MCA_btl_openib_max_btls", "many", 1);
    CHECK(!scan());
    CHECK_CONTAINS(nicsel_last_error(), "btl_openib_max_btls");
    unsetenv("NICSEL_FROM");
    unlink(path);
}

static const struct ib_settings DEFAULTS = {-1, "", "all", 1, -1};
static struct ib_settings ib;

/* `machine` is an example's name, or NULL for CAPTURE. Returns the port's pkey_index. */
static uint32_t check_port(const char *machine, const char *name, uint32_t port, enum port_status expected, int gid) {
    const char *why = "";
    const nicsel_nic *nic;
    nicsel_config *config = ports_config(&ib);
    CHECK(config);
    CHECK(!(machine ? nicsel_config_set(config, "example", machine)
                    : nicsel_config_set_topology(config, CAPTURE, sizeof CAPTURE)));
    nicsel_selection *ports = ports_judge(config);
    if (!ports) FAIL("%s", nicsel_last_error());
    CHECK_INT(port_check(ports, name, port, &nic, &why), expected);
    CHECK_INT(nic ? nic->gid_index : -1, gid);
    CHECK(*why);
    uint32_t pkey_index = nic ? nic->pkey_index : 0;
    nicsel_selection_free(ports);
    return pkey_index;
}

static void ucx(void) {
    ib = DEFAULTS;
    check_port("gpu-node", "mlx5_0", 1, PORT_UNREACHABLE, -1);
    check_port("gpu-node", "mlx5_1", 1, PORT_OK, 0);
    check_port("gpu-node", "mlx5_8", 1, PORT_OK, 3);
    check_port("gpu-node", "mlx5_8", 2, PORT_NO_DEVICE, -1);
    check_port("bluefield2", "mlx5_0", 2, PORT_UNSUPPORTED, -1);
    check_port("bluefield2", "mlx5_0", 3, PORT_NO_DEVICE, -1);

    CHECK_INT(check_port(NULL, "mlx4_0", 1, PORT_OK, 0), 1);
    ib.pkey = 0x34;
    CHECK_INT(check_port(NULL, "mlx4_0", 1, PORT_OK, 0), 2);
    ib.pkey = 0x56;
    check_port(NULL, "mlx4_0", 1, PORT_NO_ELEM, -1);

    ib = DEFAULTS;
    ib.roce_subnets = "203.0.113.0/24";
    check_port("gpu-node", "mlx5_8", 1, PORT_INVALID_PARAM, -1);

    ib = DEFAULTS;
    ib.gid_index = 1;
    check_port("gpu-node", "mlx5_8", 1, PORT_OK, 1);
    ib.gid_index = 9;
    check_port("gpu-node", "mlx5_8", 1, PORT_INVALID_ADDR, -1);
    ib.subnet_prefix = "best";
    CHECK(!ports_judge(ports_config(&ib)));
    CHECK_CONTAINS(nicsel_last_error(), "UCX_IB_SUBNET_PREFIX");
}

/* Gives every variable a value that is an error or leaves no port. The error for an unknown setting lists nicsel's. */
static void spoil_the_variables(void) {
    const char *others[] = {"UCX_NET_DEVICES",   "UCX_IB_GID_INDEX", "UCX_IB_SUBNET_PREFIX",      "UCX_IB_ROCE_SUBNETS",
                            "UCX_IB_FLID_ROUTE", "UCX_IB_PKEY",      "OMPI_COMM_WORLD_LOCAL_RANK"};
    char names[1024], variable[64];
    nicsel_config *config;
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) setenv(others[i], "nonsense", 1);

    CHECK(!nicsel_config_new(&config) && nicsel_config_set(config, "?", ""));
    CHECK_CONTAINS(nicsel_last_error(), "there are ");
    snprintf(names, sizeof names, "%s", strstr(nicsel_last_error(), "there are ") + strlen("there are "));
    nicsel_config_free(config);
    for (char *name = strtok(names, ", "); name; name = strtok(NULL, ", ")) {
        snprintf(variable, sizeof variable, "NICSEL_%.50s", name);
        for (char *letter = variable; *letter; letter++) *letter = *letter == '-' ? '_' : toupper(*letter);
        setenv(variable, "nonsense", 1);
    }
    CHECK(getenv("NICSEL_GID_INDEX"));
}

int main(void) {
    openib();
    ucx();
    /* Well-formed, but UCX wants every port judged. */
    setenv("NICSEL_RAILS", "1", 1);
    setenv("NICSEL_EXCLUDE", "mlx5_8", 1);
    ucx();
    spoil_the_variables();
    ucx();
    /* This file is no site file. */
    CHECK(!access(__FILE__, R_OK));
    setenv("NICSEL_CONF", __FILE__, 1);
    ucx();
    return 0;
}
