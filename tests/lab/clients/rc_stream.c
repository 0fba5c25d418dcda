/* rc_stream STOP-FILE [ADDRESS]: the transport under examples/failover.c. With ADDRESS it sends numbered blocks to the
 * rc_stream there, until STOP-FILE exists. Only the sender sees errors, so the receiver never reports one.
 * Each end prints "using OURS=THEIRS INDEX=INDEX" when a block has gone over other ports or GID indexes than the last,
 * "failed OURS=THEIRS" after an error, and "moved COUNT" at the end.
 * Needs: nicsel libibverbs
 */
#include <arpa/inet.h>
#include <netinet/tcp.h>

#include "../../../examples/failover.c"
#include "payload.h"
#include "rc.h"

enum { TCP_PORT = 4791, PAUSE_US = 50000 };

struct address {
    char device[16];
    int gid_index;
    uint32_t qp_num;
    union ibv_gid gid;
};

static const char *stop_file;
static int peer, is_sender, is_connected;
static unsigned moved;
static struct rc_end end;
static struct address near, far;

void exchange(const void *ours, void *theirs, size_t size) {
    CHECK_INT(send(peer, ours, size, 0), size);
    CHECK_INT(recv(peer, theirs, size, MSG_WAITALL), size);
}

static int on_either_end(int ours) {
    int theirs;
    exchange(&ours, &theirs, sizeof ours);
    return ours || theirs;
}

int has_more_blocks(void) {
    usleep(PAUSE_US);
    return !on_either_end(is_sender && !access(stop_file, F_OK));
}

static int connect_over(const nicsel_nic *nic) {
    if (end.qp) rc_close(&end);
    rc_open(&end, nic->ibv_device, nic->port, 0);
    near = (struct address){.gid_index = nic->gid_index, .qp_num = end.qp->qp_num};
    snprintf(near.device, sizeof near.device, "%s", nic->device);
    memcpy(near.gid.raw, nic->gid, sizeof nic->gid);
    exchange(&near, &far, sizeof near);
    /* This step waits for the peer's MAC address, and so may be the first to fail. */
    return !on_either_end(rc_connect_qp(end.qp, nic->port, nic->gid_index, far.gid, far.qp_num));
}

static int send_block(void) {
    struct ibv_sge source = {(uintptr_t)end.buffer, sizeof end.buffer, end.mr->lkey};
    struct ibv_send_wr send = {.sg_list = &source, .num_sge = 1, .opcode = IBV_WR_SEND}, *bad;
    payload_fill(end.buffer, sizeof end.buffer, moved);
    on_either_end(0);
    CHECK(!ibv_post_send(end.qp, &send, &bad));
    int status = rc_wait(&end);
    on_either_end(status);
    return status;
}

static int receive_block(void) {
    struct ibv_sge target = {(uintptr_t)end.buffer, sizeof end.buffer, end.mr->lkey};
    struct ibv_recv_wr receive = {.sg_list = &target, .num_sge = 1}, *bad;
    CHECK(!ibv_post_recv(end.qp, &receive, &bad));
    on_either_end(0);
    if (on_either_end(0)) return IBV_WC_WR_FLUSH_ERR;
    CHECK_INT(rc_wait(&end), IBV_WC_SUCCESS);
    CHECK(payload_matches(end.buffer, sizeof end.buffer, moved));
    return IBV_WC_SUCCESS;
}

int move_block(const nicsel_nic *nic) {
    static char last[64];
    char way[64];
    int status = is_sender ? IBV_WC_RETRY_EXC_ERR : IBV_WC_WR_FLUSH_ERR;
    if (on_either_end(!is_connected || strcmp(nic->device, near.device) || nic->gid_index != near.gid_index))
        is_connected = connect_over(nic);
    if (is_connected) status = is_sender ? send_block() : receive_block();

    is_connected = status == IBV_WC_SUCCESS;
    moved += is_connected;
    snprintf(way, sizeof way, "%s=%s %d=%d", near.device, far.device, near.gid_index, far.gid_index);
    if (!is_connected) printf("failed %s=%s\n", near.device, far.device);
    else if (strcmp(way, last)) printf("using %s\n", strcpy(last, way));
    return status;
}

static int meet(const char *host) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(TCP_PORT)};
    int yes = 1, own = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(!setsockopt(own, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes));
    if (!host) {
        CHECK(!setsockopt(own, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes));
        CHECK(!bind(own, (struct sockaddr *)&address, sizeof address) && !listen(own, 1));
        return accept(own, NULL, NULL);
    }
    CHECK(inet_aton(host, &address.sin_addr));
    for (time_t since = time(NULL); connect(own, (struct sockaddr *)&address, sizeof address); usleep(PAUSE_US))
        CHECK(time(NULL) - since < PATIENCE_SECONDS);
    return own;
}

int main(int argc, char **argv) {
    CHECK(argc == 2 || argc == 3);
    setvbuf(stdout, NULL, _IOLBF, 0);
    stop_file = argv[1];
    is_sender = argc == 3;
    peer = meet(argv[2]);

    nicsel_context *context;
    nicsel_selection *rails;
    nicsel_request request = {.struct_size = sizeof request, .rails = NICSEL_RAILS_ALL};
    CHECK_INT(nicsel_context_open(NULL, NULL, NULL, NULL, &context), NICSEL_OK);
    CHECK_INT(nicsel_select_ibv_device(context, &request, ibv_get_device_list(NULL), &rails), NICSEL_OK);
    if (move_all_blocks(context, &rails) != NICSEL_OK) FAIL("%s", nicsel_last_error());
    printf("moved %u\n", moved);
    return 0;
}
