/* Choosing from libfabric lists under the auto policy: lists that libfabric allocates, filled by hand,
 * and its own list for this machine.
 * Needs: libfabric
 */
#include <rdma/fabric.h>

#include "selection.h"

enum { MOST_ENTRIES = 32 };

static nicsel_context *context;
static struct fi_info *entries[MOST_ENTRIES];
static size_t count;

static struct fi_info *add(const char *provider, const char *fabric, const char *domain) {
    struct fi_info *entry = entries[count] = fi_allocinfo();
    CHECK(entry);
    entry->fabric_attr->prov_name = strdup(provider);
    entry->fabric_attr->name = strdup(fabric);
    entry->domain_attr->name = strdup(domain);
    entry->ep_attr->type = FI_EP_RDM;
    if (count++) entries[count - 2]->next = entry;
    return entry;
}

static struct fi_info *add_verbs(const char *domain) { return add("verbs;ofi_rxm", "IB-0xfe80000000000000", domain); }

static void clear(void) {
    for (size_t i = 0; i < count; i++) entries[i]->nic = NULL;
    fi_freeinfo(entries[0]);
    count = 0;
}

/* The position of the entry of a rank on `cpus`. */
static size_t chosen(uint32_t local_rank, const char *cpus, nicsel_selection **selection) {
    nicsel_request request = request_of_rank(local_rank, 0);
    struct fi_info *entry;
    size_t position = 0;
    request.cpus = cpus;
    CHECK_OK(nicsel_select_fi_info(context, &request, entries[0], fi_version(), &entry, selection));
    CHECK(!selection || nicsel_selection_nic(*selection, 0)->fi_info == entry);
    while (entries[position] != entry) CHECK(++position < count);
    return position;
}

static void entries_are_placed_by_name_and_counted_once(void) {
    nicsel_selection *selection;
    add_verbs("mlx5_0");
    add_verbs("mlx5_1");
    add_verbs("mlx5_1");
    add_verbs("mlx5_2")->ep_attr->type = FI_EP_MSG;
    add("tcp;ofi_rxm", "192.0.2.0/24", "eth0");
    add_verbs("mlx5_6-xrc");
    CHECK(chosen(0, "unbound", &selection) == 1 && chosen(1, "unbound", NULL) == 5 && chosen(2, "unbound", NULL) == 1);
    CHECK(chosen(0, "40", NULL) == 5 && chosen(1, "3", NULL) == 1);
    CHECK_STR(reason_for(selection, "mlx5_0"), "port_down");
    CHECK_STR(reason_for(selection, "mlx5_1"), "duplicate");
    CHECK_STR(reason_for(selection, "mlx5_2"), "other_type");
    CHECK_STR(reason_for(selection, "eth0"), "other_type");
    nicsel_selection_free(selection);
    clear();
}

static void the_nic_field_gives_a_place_and_a_link_state(void) {
    static struct fid_nic nics[3];
    static struct fi_bus_attr buses[3];
    static struct fi_link_attr dead;
    const uint8_t bus[3] = {0x16, 0x35, 0x36};
    for (int i = 0; i < 3; i++) {
        buses[i].bus_type = FI_BUS_PCI;
        buses[i].attr.pci.bus_id = bus[i];
        nics[i].bus_attr = &buses[i];
        add("psm3", "psm3", "autoselect")->nic = &nics[i];
    }
    CHECK_INT(chosen(0, "40", NULL), 1);
    dead.state = FI_LINK_DOWN;
    nics[1].link_attr = &dead;
    CHECK_INT(chosen(0, "40", NULL), 2);

    /* NICs that the machine lacks are still told apart by their addresses. */
    for (int i = 0; i < 3; i++) buses[i].attr.pci.domain_id = 7;
    CHECK(chosen(0, "40", NULL) == 0 && chosen(1, "40", NULL) == 2);

    /* Before 1.7 the field does not exist, so the entries cannot be told apart. */
    struct fi_info *entry;
    CHECK_OK(nicsel_select_fi_info(context, NULL, entries[0], FI_VERSION(1, 6), &entry, NULL));
    CHECK(entry == entries[0]);
    clear();
}

static void fabric_names_of_their_own_do_not_collapse_the_choice(void) {
    nicsel_selection *selection;
    add("verbs;ofi_rxm", "IB-0xfec0000000000001", "mlx5_1");
    add("verbs;ofi_rxm", "IB-0xfec0000000000002", "mlx5_2");
    /* Both compete, and as their prefixes differ they are planes. */
    CHECK_INT(chosen(1, "unbound", &selection), 0);
    CHECK_STR(reason_for(selection, "mlx5_2"), "other_plane");
    CHECK_CONTAINS(nicsel_selection_warning(selection, 0)->detail, "fec0:0:0:1::/64 (mlx5_1:1) or fec0:0:0:2::/64");
    nicsel_selection_free(selection);
    clear();
}

static void provider_lists_move_the_head(void) {
    const char *lists[][2] = {{"provider-exclude", "shm,TCP"}, {"provider-include", "verbs"}};
    nicsel_context *usual = context;
    add("shm", "shm", "shm");
    add("tcp;ofi_rxm", "192.0.2.0/24", "eth0");
    add_verbs("mlx5_1");
    CHECK_INT(chosen(1, "unbound", NULL), 0);
    for (int i = 0; i < 2; i++) {
        nicsel_config *config = config_for("gpu-node");
        nicsel_selection *selection;
        CHECK_OK(nicsel_config_set(config, lists[i][0], lists[i][1]));
        context = context_from(config);
        CHECK_INT(chosen(0, "unbound", &selection), 2);
        CHECK_STR(reason_for(selection, "shm"), "provider_excluded");
        nicsel_selection_free(selection);
        nicsel_context_free(context);
    }
    context = usual;
    clear();
}

/* What libfabric 2.6 gives MPICH 5 for its hints, on three NICs: rxm's three variants, each with three address
 * formats. Only the head has the tag format that MPICH asked for. */
static void mpichs_list_lets_every_nic_compete(void) {
    const char *domains[] = {"mlx5_1", "mlx5_4", "mlx5_5"};
    const uint64_t tag_formats[] = {0xaaaaaaaaaaaaaaaa, 0xaaaaaaaaaaaaaaaa, 0x5555555555555555};
    const uint32_t address_formats[] = {FI_SOCKADDR_IN, FI_SOCKADDR_IN6, FI_SOCKADDR_IB};
    for (int i = 0; i < 27; i++) {
        struct fi_info *entry = add_verbs(domains[i / 3 % 3]);
        entry->addr_format = address_formats[i % 3];
        entry->caps = 0x180a0000013f0e;
        entry->tx_attr->msg_order = entry->rx_attr->msg_order = 0xbb000001b7;
        entry->tx_attr->inject_size = 192;
        entry->ep_attr->max_msg_size = 0x800000;
        entry->ep_attr->mem_tag_format = i ? tag_formats[i / 9] : 0xc000007fffffff;
    }
    CHECK(chosen(0, "3", NULL) == 0 && chosen(0, "40", NULL) == 3 && chosen(1, "41", NULL) == 6);

    nicsel_context *usual = context;
    nicsel_config *config = config_for("gpu-node");
    CHECK_OK(nicsel_config_set(config, "exclude", "mlx5_1"));
    context = context_from(config);
    CHECK_INT(chosen(0, "3", NULL), 3);
    nicsel_context_free(context);
    context = usual;
    clear();
}

static void with_all_rails_the_entry_is_the_ranks_best(void) {
    const char *names[] = {"mlx5_1", "mlx5_2", "mlx5_5"}, *gpus[] = {"1", "2", "5"};
    for (int i = 0; i < 3; i++) add_verbs(names[i]);
    for (int i = 0; i < 3; i++) {
        nicsel_request request = request_of_rank(0, 0);
        struct fi_info *entry;
        request.gpu = gpus[i];
        request.rails = NICSEL_RAILS_ALL;
        CHECK_OK(nicsel_select_fi_info(context, &request, entries[0], fi_version(), &entry, NULL));
        CHECK(entry == entries[i]);
    }
    clear();
}

static void bad_lists(void) {
    struct fi_info *entry, *bare = (struct fi_info *)calloc(1, offsetof(struct fi_info, nic));
    CHECK_FAILS(nicsel_select_fi_info(context, NULL, NULL, fi_version(), &entry, NULL), NICSEL_ERR_ARGUMENT, "list is NULL");
    CHECK_FAILS(nicsel_select_fi_info(context, NULL, bare, FI_VERSION(1, 0), NULL, NULL), NICSEL_ERR_ARGUMENT, "entry is NULL");
    CHECK_FAILS(nicsel_select_fi_info(context, NULL, bare, 0, &entry, NULL), NICSEL_ERR_ARGUMENT, "fi_version");
    CHECK_FAILS(nicsel_select_fi_info(context, NULL, bare, FI_VERSION(9, 0), &entry, NULL), NICSEL_ERR_UNSUPPORTED, "9.0");
    /* The struct of libfabric 1.0, with every pointer NULL. */
    CHECK_OK(nicsel_select_fi_info(context, NULL, bare, FI_VERSION(1, 0), &entry, NULL));
    CHECK(entry == bare);
    memcpy((char *)bare + offsetof(struct fi_info, next), &bare, sizeof bare);
    CHECK_FAILS(nicsel_select_fi_info(context, NULL, bare, FI_VERSION(1, 0), &entry, NULL), NICSEL_ERR_ARGUMENT, "limit");
    free(bare);

    add_verbs("mlx5_0");
    CHECK_FAILS(nicsel_select_fi_info(context, NULL, entries[0], fi_version(), &entry, NULL), NICSEL_NO_NIC, "DOWN");
    CHECK(!entry);
    clear();
}

static void this_machines_own_list(void) {
    struct fi_info *hints = fi_allocinfo(), *list, *entry, *node;
    hints->fabric_attr->prov_name = strdup("udp");
    CHECK_INT(fi_getinfo(FI_VERSION(1, 17), "127.0.0.1", NULL, FI_SOURCE, hints, &list), 0);
    CHECK_OK(nicsel_select_fi_info(NULL, NULL, list, fi_version(), &entry, NULL));
    for (node = list; node != entry; node = node->next) CHECK(node);
    CHECK_STR(entry->fabric_attr->prov_name, list->fabric_attr->prov_name);
    fi_freeinfo(hints);
    fi_freeinfo(list);
}

int main(void) {
    context = context_from(config_for("gpu-node"));
    entries_are_placed_by_name_and_counted_once();
    the_nic_field_gives_a_place_and_a_link_state();
    fabric_names_of_their_own_do_not_collapse_the_choice();
    provider_lists_move_the_head();
    mpichs_list_lets_every_nic_compete();
    with_all_rails_the_entry_is_the_ranks_best();
    bad_lists();
    this_machines_own_list();
    nicsel_context_free(context);
    return 0;
}
