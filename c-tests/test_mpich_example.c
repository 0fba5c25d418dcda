/* The MPICH example, against what MPICH's own code chose: see tests/data/mpich/README.md.
 * Needs: libfabric
 */
#include "../examples/mpich_nic_list.c"
#include "fi_list.h"

static const char *policy = "mpich", *machine;
static int pref_nic = -1;
static struct fi_info *entries;
static struct nic_list list;

/* The recorded machines have cxiN at bus N+1 times 16, plus 1. The entries come in the reverse of MPICH's order. */
static void list_slingshot_nics(const char *path, int count) {
    machine = path;
    list_free(entries);
    entries = NULL;
    while (count--) {
        char name[32], pci[32];
        snprintf(name, sizeof name, "cxi%d", count);
        snprintf(pci, sizeof pci, "0000:%d1:00.0", count + 1);
        list_append(&entries, "cxi", "cxi", name, pci);
    }
}

static nicsel_status fill(uint32_t local_rank, uint32_t local_size, const char *cpus, const char *const *peer_cpus) {
    nicsel_request rank;
    memset(&rank, 0, sizeof rank);
    rank.struct_size = sizeof rank;
    rank.flags = NICSEL_REQUEST_HAS_LOCAL_RANK;
    rank.local_rank = local_rank;
    rank.local_size = local_size;
    rank.cpus = cpus;
    rank.peer_cpus = peer_cpus;
    nicsel_config *config = nic_list_config(policy, pref_nic, 0);
    if (config) CHECK(!nicsel_config_set(config, strchr(machine, '/') ? "from" : "example", machine));
    return nic_list_fill(config, rank, entries, &list);
}

/* The NICs by the numbers in their names, with "|" after the close ones. */
static const char *order(uint32_t local_rank, uint32_t local_size, const char *cpus, const char *const *peer_cpus) {
    static char text[128];
    if (fill(local_rank, local_size, cpus, peer_cpus)) FAIL("%s", nicsel_last_error());
    text[0] = 0;
    for (int i = 0; i < list.count; i++) {
        const char *name = list.nics[i].entry->domain_attr->name;
        strcat(text, name + strlen(name) - 1);
        if (i + 1 == list.close_count) strcat(text, "|");
    }
    return text;
}

static void recorded_answers(const char *name, int count) {
    static char xml[64];
    char path[64], cpus[64], nic[16];
    unsigned size, rank, rows = 0;
    snprintf(xml, sizeof xml, "tests/data/mpich/%s.xml", name);
    snprintf(path, sizeof path, "tests/data/mpich/%s.tsv", name);
    list_slingshot_nics(xml, count);
    FILE *answers = fopen(path, "r");
    CHECK(answers && fscanf(answers, "%*[^\n]") == 0);
    for (; fscanf(answers, "%*s %u %u %63s %15s", &size, &rank, cpus, nic) == 4; rows++) {
        CHECK_INT(fill(rank, size, cpus, NULL), NICSEL_OK);
        CHECK_STR(list.nics[0].entry->domain_attr->name, nic);
        CHECK_INT(list.count, count);
        for (int i = 0; i < count; i++) CHECK_INT(list.nics[i].id, atoi(list.nics[i].entry->domain_attr->name + 3));
    }
    CHECK_INT(rows, 66);
    fclose(answers);
}

static void slingshot(void) {
    list_slingshot_nics("tests/data/mpich/snc4-8cxi.xml", 8);
    /* cxi0 hangs from this rank's NUMA node too, but serves the node before. */
    CHECK_STR(order(1, 8, "5", NULL), "1|0234567");
    pref_nic = 6;
    CHECK_STR(order(1, 8, "5", NULL), "6|0123457");
    pref_nic = -1;
}

/* mlx5_0 is down. CPUs 0-31 are on the socket of mlx5_1 to mlx5_3. */
static void list_infiniband_nics(void) {
    machine = "gpu-node";
    list_free(entries);
    entries = NULL;
    for (int i = 0; i < 8; i++) {
        char name[32], pci[32];
        snprintf(name, sizeof name, "mlx5_%d", i);
        snprintf(pci, sizeof pci, "0000:%d%d:00.0", i / 2 + 1, i % 2 + 5);
        list_append(&entries, "verbs;ofi_rxm", "IB-0xfe80000000000000", name, pci);
    }
}

static void infiniband(void) {
    const char *bindings[] = {"0", "32", "1", "33"};
    list_infiniband_nics();
    CHECK_STR(order(2, 4, "1", NULL), "312|4567");
    CHECK_STR(order(2, 4, NULL, bindings), "231|4567");
    CHECK_STR(order(3, 4, NULL, bindings), "5674|123");
    CHECK_INT(list.nics[0].id, 4);
    CHECK_INT(list_position(entries, list.nics[0].entry), 5);
    CHECK_STR(order(1, 4, "unbound", NULL), "2345671|");

    /* Under auto the four ranks have four NICs, each on its own socket. */
    int taken = 0;
    policy = "auto";
    for (int rank = 0; rank < 4; rank++) {
        CHECK_INT(fill(rank, 4, NULL, bindings), NICSEL_OK);
        CHECK_INT(list.count, 7);
        CHECK_INT(list.close_count, rank % 2 ? 4 : 3);
        for (int i = 0; i < list.count; i++) CHECK_INT(list.nics[i].id >= 3, (i < list.close_count) == rank % 2);
        taken |= 1 << list.nics[0].id;
    }
    CHECK_INT(__builtin_popcount(taken), 4);
    policy = "mpich";
}

static void failures(void) {
    list_infiniband_nics();
    struct fi_info *live = entries->next;
    entries->next = NULL;
    CHECK_INT(fill(0, 1, "0", NULL), NICSEL_NO_NIC);
    CHECK_INT(list.count + list.close_count, 0);
    entries->next = live;

    policy = "best";
    CHECK_INT(fill(0, 1, "0", NULL), NICSEL_ERR_SETTING);
    CHECK_CONTAINS(nicsel_last_error(), "best");
    CHECK_INT(list.count + list.close_count, 0);
}

int main(void) {
    check_libfabric_release();
    /* None of these has a say. */
    setenv("NICSEL_SPREAD", "sockets", 1);
    setenv("NICSEL_EXCLUDE", "mlx5_2", 1);
    setenv("MPIR_CVAR_CH4_OFI_PREF_NIC", "1", 1);
    setenv("MPIR_CVAR_CH4_OFI_MAX_NICS", "none", 1);

    recorded_answers("snc4-8cxi", 8);
    recorded_answers("nps4-2cxi", 2);
    slingshot();
    infiniband();
    failures();
    list_free(entries);
    return 0;
}
