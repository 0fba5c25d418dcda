/* rc_ping [first]: moves data from a rank on NUMA node 0 to one on node 1, over the ports and GIDs
 * that nicsel gives them. With "first", the sender takes the first device instead. With no usable
 * port it says why and exits with 3.
 * Needs: nicsel libibverbs
 */
#include "rc.h"

int main(int argc, char **argv) {
    struct ibv_device **list = ibv_get_device_list(NULL);
    CHECK(list);
    nicsel_selection *near = rc_select(NULL, list, "0");
    if (!near) return 3;
    nicsel_selection *far = rc_select(NULL, list, "2");
    const nicsel_nic *from = nicsel_selection_nic(near, 0), *to = nicsel_selection_nic(far, 0);

    struct rc_end sender, receiver;
    if (argc > 1 && !strcmp(argv[1], "first"))
        rc_open(&sender, list[0], 1, 0);
    else
        rc_open_nic(&sender, from);
    rc_open_nic(&receiver, to);
    rc_connect(&sender, &receiver);
    for (int number = 0; number < 10; number++) CHECK_INT(rc_transfer(&sender, &receiver, number), IBV_WC_SUCCESS);
    printf("10 messages from %s:%u gid %d to %s:%u gid %d\n", from->device, from->port, from->gid_index, to->device,
           to->port, to->gid_index);

    rc_close(&sender);
    rc_close(&receiver);
    nicsel_selection_free(near);
    nicsel_selection_free(far);
    ibv_free_device_list(list);
    return 0;
}
