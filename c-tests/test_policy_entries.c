/* Which libfabric entries compete under the auto, ompi-ofi and mpich policies, and the Open MPI example.
 * Needs: libfabric
 */
#include "../examples/ompi_ofi_select.c"

#include "fi_list.h"

/* In the gpu-node example mlx5_0 is down, mlx5_1 to 3 are beside CPUs 0-31, and the rest beside 32-63. */
static struct fi_info *verbs_entries(int first, int last) {
    struct fi_info *list = NULL;
    for (int number = first; number <= last; number++) {
        char domain[32];
        snprintf(domain, sizeof domain, "mlx5_%d", number);
        struct fi_info *entry = list_append(&list, "verbs;ofi_rxm", "IB-0xfe80000000000000", domain, NULL);
        entry->addr_format = FI_SOCKADDR_IN;
        entry->caps = entry->mode = entry->ep_attr->mem_tag_format = 3;
        entry->tx_attr->msg_order = entry->tx_attr->op_flags = 3;
        entry->rx_attr->msg_order = entry->rx_attr->op_flags = 3;
    }
    return list;
}

/* The position of the entry that an unbound local rank 1 gets. It frees the list. */
static int choice_of_rank_1(struct fi_info *list) {
    int position = list_position(list, opal_mca_common_ofi_select_provider(list, 1, 1, NULL, 0));
    list_free(list);
    return position;
}

#define CHECK_COMPETES(change, competes) \
    do { \
        struct fi_info *list = verbs_entries(1, 2), *second = list->next; \
        change; \
        if (choice_of_rank_1(list) != competes) FAIL("after %s, competing is not %d", #change, competes); \
    } while (0)

static void only_entries_like_the_head_compete(void) {
    setenv("NICSEL_POLICY", "ompi-ofi", 1);
    CHECK_COMPETES(second->fabric_attr->prov_name[0] = 'V', 0);
    CHECK_COMPETES(second->fabric_attr->name[0] = 'i', 0);
    CHECK_COMPETES(second->addr_format = FI_SOCKADDR_IN6, 0);
    CHECK_COMPETES(second->caps = 7, 1);
    CHECK_COMPETES(second->caps = 1, 0);
    CHECK_COMPETES(second->mode = 7, 1);
    CHECK_COMPETES(second->mode = 1, 0);
    CHECK_COMPETES(second->tx_attr->msg_order = 1, 1);
    CHECK_COMPETES(second->tx_attr->msg_order = 7, 0);
    CHECK_COMPETES(second->tx_attr->op_flags = 1, 1);
    CHECK_COMPETES(second->tx_attr->op_flags = 7, 0);
    CHECK_COMPETES(second->rx_attr->msg_order = 1, 1);
    CHECK_COMPETES(second->rx_attr->msg_order = 7, 0);
    CHECK_COMPETES(second->rx_attr->op_flags = 1, 1);
    CHECK_COMPETES(second->rx_attr->op_flags = 7, 0);
    CHECK_COMPETES(second->tx_attr->inject_size = 64, 0);
    CHECK_COMPETES(second->ep_attr->type = FI_EP_MSG, 1);
    CHECK_COMPETES(second->ep_attr->type = FI_EP_DGRAM, 1);
    CHECK_COMPETES((list->ep_attr->type = FI_EP_MSG, second->ep_attr->type = FI_EP_RDM), 0);
    CHECK_COMPETES(second->ep_attr->mem_tag_format = 1, 1);
    CHECK_COMPETES(second->ep_attr->mem_tag_format = 7, 0);
    CHECK_COMPETES(second->ep_attr->max_msg_size = 1, 0);
    CHECK_COMPETES(second->ep_attr->tx_ctx_cnt = 2, 0);
    CHECK_COMPETES(second->ep_attr->rx_ctx_cnt = 2, 0);
    CHECK_COMPETES(second->domain_attr->cq_cnt = 9, 1);
}

static void auto_leaves_out_only_what_cannot_stand_for_the_head(void) {
    setenv("NICSEL_POLICY", "auto", 1);
    CHECK_COMPETES(second->fabric_attr->prov_name[0] = 'V', 0);
    CHECK_COMPETES(second->ep_attr->type = FI_EP_MSG, 0);
    CHECK_COMPETES(second->addr_format = FI_SOCKADDR_IN6, 0);
    CHECK_COMPETES(second->ep_attr->max_msg_size = 1, 0);
    CHECK_COMPETES(second->caps = 7, 1);
    CHECK_COMPETES(second->caps = 1, 0);
    CHECK_COMPETES(second->mode = 7, 0);
    CHECK_COMPETES(second->mode = 1, 1);
    CHECK_COMPETES(second->tx_attr->msg_order = 7, 1);
    CHECK_COMPETES(second->tx_attr->msg_order = 1, 0);
    CHECK_COMPETES(second->rx_attr->msg_order = 7, 1);
    CHECK_COMPETES(second->rx_attr->msg_order = 1, 0);
    CHECK_COMPETES(second->tx_attr->op_flags = second->rx_attr->op_flags = 4, 1);
    CHECK_COMPETES(second->tx_attr->inject_size = 64, 1);
    CHECK_COMPETES(second->ep_attr->tx_ctx_cnt = second->ep_attr->rx_ctx_cnt = 2, 1);
    CHECK_COMPETES(second->ep_attr->mem_tag_format = 4, 1);
}

static void mpich_can_skip_ipv6(void) {
    setenv("NICSEL_POLICY", "mpich", 1);
    CHECK_COMPETES((list->addr_format = FI_SOCKADDR_IN6, second->addr_format = FI_SOCKADDR_IN), 0);
    setenv("MPIR_CVAR_OFI_SKIP_IPV6", "1", 1);
    CHECK_COMPETES((list->addr_format = FI_SOCKADDR_IN6, second->addr_format = FI_SOCKADDR_IN), 1);
}

static void the_example_gives_each_rank_its_own_near_nic(void) {
    struct fi_info *list = verbs_entries(0, 7);
    unsigned used = 0;
    for (int rank = 0; rank < 6; rank++) {
        char cpuset[16];
        snprintf(cpuset, sizeof cpuset, "%d", rank % 2 * 32 + rank / 2);
        int position = list_position(list, opal_mca_common_ofi_select_provider(list, 5, rank, cpuset, 0));
        CHECK(position != 0 && position / 4 == rank % 2 && !(used >> position & 1));
        used |= 1u << position;
    }
    list_free(list);
}

static void the_example_falls_back_to_the_head(void) {
    CHECK_INT(choice_of_rank_1(verbs_entries(0, 0)), 0);
    CHECK_CONTAINS(nicsel_last_error(), "DOWN");
}

int main(void) {
    check_libfabric_release();
    setenv("NICSEL_EXAMPLE", "gpu-node", 1);
    the_example_gives_each_rank_its_own_near_nic();
    the_example_falls_back_to_the_head();
    only_entries_like_the_head_compete();
    auto_leaves_out_only_what_cannot_stand_for_the_head();
    mpich_can_skip_ipv6();
    return 0;
}
