/* The openib and UCX examples, on machines that the lab cannot have.
 * Needs: libibverbs
 */
#include <infiniband/verbs.h>
#include <unistd.h>

#include "../examples/openib_port_scan.c"
#include "../examples/ucx_port_check.c"
#include "check.h"

static const char CAPTURE[] =
    "{\"format\": \"nicsel-capture\", \"version\": 1, \"machine\": {\"devices\": ["
    "{\"name\": \"mlx4_0\", \"ports\": ["
    " {\"number\": 1, \"kind\": \"infiniband\", \"link_layer\": \"infiniband\", \"lmc\": 2},"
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

static void check_port(const char *machine, const char *name, uint32_t port, enum port_status expected, int gid) {
    const char *why = "";
    int gid_index = -1;
    setenv("NICSEL_EXAMPLE", machine, 1);
    nicsel_selection *ports = ports_judge();
    CHECK(ports);
    CHECK_INT(port_check(ports, name, port, &gid_index, &why), expected);
    CHECK_INT(gid_index, gid);
    CHECK(*why);
    nicsel_selection_free(ports);
}

static void ucx(void) {
    check_port("gpu-node", "mlx5_0", 1, PORT_UNREACHABLE, -1);
    check_port("gpu-node", "mlx5_1", 1, PORT_OK, 0);
    check_port("gpu-node", "mlx5_8", 1, PORT_OK, 3);
    check_port("gpu-node", "mlx5_8", 2, PORT_NO_DEVICE, -1);
    check_port("bluefield2", "mlx5_0", 2, PORT_UNSUPPORTED, -1);
    check_port("bluefield2", "mlx5_0", 3, PORT_NO_DEVICE, -1);
    setenv("UCX_IB_GID_INDEX", "9", 1);
    check_port("gpu-node", "mlx5_8", 1, PORT_INVALID_ADDR, -1);
    setenv("UCX_IB_GID_INDEX", "best", 1);
    CHECK(!ports_judge());
    CHECK_CONTAINS(nicsel_last_error(), "UCX_IB_GID_INDEX");
}

int main(void) {
    openib();
    ucx();
    return 0;
}
