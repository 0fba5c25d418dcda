/* rc_failover: sends 100 messages. Half-way the sender's link goes down; it classifies the error,
 * chooses again and finishes on another NIC. Then, with the context still alive, that NIC is removed.
 * Needs: nicsel libibverbs
 */
#include "rc.h"

static void run(const char *format, const char *name) {
    char command[128];
    snprintf(command, sizeof command, format, name);
    CHECK_INT(system(command), 0);
}

int main(void) {
    nicsel_config *config;
    nicsel_context *context;
    CHECK_INT(nicsel_config_new(&config), NICSEL_OK);
    CHECK_INT(nicsel_config_set(config, "probe", "1"), NICSEL_OK);
    CHECK_INT(nicsel_context_new(config, &context), NICSEL_OK);
    struct ibv_device **list = ibv_get_device_list(NULL);
    nicsel_selection *first = rc_select(context, list, "2"), *peer = rc_select(context, list, "0"), *second = NULL;
    const nicsel_nic *nic = nicsel_selection_nic(first, 0);

    struct rc_end sender, receiver;
    rc_open_nic(&sender, nic);
    rc_open_nic(&receiver, nicsel_selection_nic(peer, 0));
    rc_connect(&sender, &receiver);
    for (int delivered = 0; delivered < 100;) {
        if (delivered == 50 && !second) run("ip link set %s down", nic->netdev);
        const char *cause;
        nicsel_fault fault = nicsel_wc_status_classify(rc_transfer(&sender, &receiver, delivered), &cause);
        if (fault == NICSEL_FAULT_NONE) {
            delivered++;
            continue;
        }
        printf("> on %s after %d messages: %s\n", nic->device, delivered, cause);
        /* A NIC runs out of retries; Soft-RoCE finds that it has no route. */
        CHECK((fault == NICSEL_FAULT_PEER_LOST || fault == NICSEL_FAULT_LOCAL) && delivered == 50 && !second);
        CHECK_INT(nicsel_context_refresh(context), NICSEL_OK);
        CHECK((second = rc_select(context, list, "2")));
        nic = nicsel_selection_nic(second, 0);
        rc_close(&sender);
        rc_close(&receiver);
        rc_open_nic(&sender, nic);
        rc_open_nic(&receiver, nicsel_selection_nic(peer, 0));
        rc_connect(&sender, &receiver);
    }
    printf("began on %s, finished on %s\n", nicsel_selection_nic(first, 0)->device, nic->device);

    rc_close(&sender);
    rc_close(&receiver);
    /* This blocks while any process has the device open. */
    run("rdma link del %s & timeout 20 tail --pid=$! -s 0.1 -f /dev/null", nic->device);
    CHECK_INT(nicsel_context_refresh(context), NICSEL_OK);
    printf("then on %s\n", nicsel_selection_nic(rc_select(context, list, "2"), 0)->device);
    return 0;
}
