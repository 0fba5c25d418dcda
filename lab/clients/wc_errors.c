/* wc_errors DEVICE GID_INDEX: provokes real error completions between two connected RC queue pairs
 * on Soft-RoCE, and fails unless nicsel classifies them rightly.
 * Needs: nicsel libibverbs
 */
#include <infiniband/verbs.h>
#include <nicsel.h>
#include <time.h>
#include <unistd.h>

#include "../../c-tests/check.h"

enum mistake { NO_MISTAKE, SHORT_RECEIVE, NO_RECEIVE, BAD_RKEY, BAD_LKEY, PEER_STOPPED };
enum side { SENDER, RECEIVER };
enum { PATIENCE_SECONDS = 30 };

static const struct scenario {
    enum mistake mistake;
    enum side side;
    enum ibv_wc_status status;
    nicsel_fault fault;
    const char *cause;
} scenarios[] = {
    {NO_MISTAKE, RECEIVER, IBV_WC_SUCCESS, NICSEL_FAULT_NONE, "succeeded"},
    {PEER_STOPPED, SENDER, IBV_WC_RETRY_EXC_ERR, NICSEL_FAULT_PEER_LOST, "port, GID and subnet"},
    {PEER_STOPPED, RECEIVER, IBV_WC_WR_FLUSH_ERR, NICSEL_FAULT_CANCELLED, "flushed"},
    {NO_RECEIVE, SENDER, IBV_WC_RNR_RETRY_EXC_ERR, NICSEL_FAULT_PEER_LOST, "no receive posted"},
    {BAD_RKEY, SENDER, IBV_WC_REM_ACCESS_ERR, NICSEL_FAULT_PEER_LOST, "rkey"},
    {BAD_LKEY, SENDER, IBV_WC_LOC_QP_OP_ERR, NICSEL_FAULT_LOCAL, "lkey"},
    {SHORT_RECEIVE, SENDER, IBV_WC_REM_OP_ERR, NICSEL_FAULT_PEER_LOST, "its own completion queue"},
    {SHORT_RECEIVE, RECEIVER, IBV_WC_LOC_QP_OP_ERR, NICSEL_FAULT_LOCAL, "short receive"},
};

static struct ibv_mr *mr;
static char buffer[512];
static int gid_index;

static void connect_qp(struct ibv_qp *qp, uint32_t peer) {
    struct ibv_qp_attr attr = {
        .qp_state = IBV_QPS_INIT, .port_num = 1, .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
        .path_mtu = IBV_MTU_1024, .dest_qp_num = peer, .min_rnr_timer = 1, .timeout = 14, .retry_cnt = 2,
        .rnr_retry = 1, .ah_attr = {.is_global = 1, .port_num = 1, .grh = {.sgid_index = gid_index, .hop_limit = 1}}};
    CHECK(!ibv_query_gid(qp->context, 1, gid_index, &attr.ah_attr.grh.dgid));
    CHECK(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
    attr.qp_state = IBV_QPS_RTR;
    CHECK(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                        IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER));
    attr.qp_state = IBV_QPS_RTS;
    CHECK(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                                        IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC));
}

static void post(struct ibv_qp *sender, struct ibv_qp *receiver, enum mistake mistake) {
    struct ibv_sge from = {(uintptr_t)buffer, 128, mr->lkey + (mistake == BAD_LKEY)};
    struct ibv_sge to = {(uintptr_t)buffer + 256, mistake == SHORT_RECEIVE ? 16 : 256, mr->lkey};
    struct ibv_recv_wr receive = {.wr_id = RECEIVER, .sg_list = &to, .num_sge = 1}, *bad_receive;
    struct ibv_send_wr send = {.wr_id = SENDER, .sg_list = &from, .num_sge = 1, .wr.rdma = {to.addr, mr->rkey + 1},
                               .opcode = mistake == BAD_RKEY ? IBV_WR_RDMA_WRITE : IBV_WR_SEND}, *bad_send;
    struct ibv_qp_attr stopped = {.qp_state = IBV_QPS_ERR};
    if (mistake != NO_RECEIVE) CHECK(!ibv_post_recv(receiver, &receive, &bad_receive));
    if (mistake == PEER_STOPPED) CHECK(!ibv_modify_qp(receiver, &stopped, IBV_QP_STATE));
    CHECK(!ibv_post_send(sender, &send, &bad_send));
}

static enum ibv_wc_status wait_for(struct ibv_cq *cq, enum side side) {
    struct ibv_wc wc;
    for (time_t since = time(NULL); time(NULL) - since < PATIENCE_SECONDS; usleep(1000))
        if (ibv_poll_cq(cq, 1, &wc) == 1 && wc.wr_id == side) return wc.status;
    FAIL("no completion came");
}

static int is_stopped(struct ibv_qp *qp) {
    struct ibv_qp_attr attr;
    struct ibv_qp_init_attr init;
    for (time_t since = time(NULL); time(NULL) - since < PATIENCE_SECONDS; usleep(1000))
        if (!ibv_query_qp(qp, &attr, IBV_QP_STATE, &init) && attr.qp_state == IBV_QPS_ERR) return 1;
    return 0;
}

static void run(const struct scenario *scenario) {
    struct ibv_cq *cq = ibv_create_cq(mr->context, 16, NULL, NULL, 0);
    CHECK(cq);
    struct ibv_qp_init_attr init = {
        .send_cq = cq, .recv_cq = cq, .cap = {4, 4, 1, 1, 0}, .qp_type = IBV_QPT_RC, .sq_sig_all = 1};
    struct ibv_qp *sender = ibv_create_qp(mr->pd, &init), *receiver = ibv_create_qp(mr->pd, &init);
    CHECK(sender && receiver);
    connect_qp(sender, receiver->qp_num);
    connect_qp(receiver, sender->qp_num);
    post(sender, receiver, scenario->mistake);

    const char *cause;
    enum ibv_wc_status status = wait_for(cq, scenario->side);
    CHECK_INT(status, scenario->status);
    CHECK_INT(nicsel_wc_status_classify(status, &cause), scenario->fault);
    CHECK_CONTAINS(cause, scenario->cause);
    /* Why not even a missing receive is NICSEL_FAULT_RETRY. */
    if (scenario->fault == NICSEL_FAULT_PEER_LOST) CHECK(is_stopped(sender));
    printf("> %s: %s\n", ibv_wc_status_str(status), cause);
    CHECK(!ibv_destroy_qp(sender) && !ibv_destroy_qp(receiver) && !ibv_destroy_cq(cq));
}

int main(int argc, char **argv) {
    if (argc != 3) return fputs("usage: wc_errors DEVICE GID_INDEX\n", stderr), 2;
    struct ibv_context *context = NULL;
    for (struct ibv_device **device = ibv_get_device_list(NULL); device && *device; device++)
        if (!strcmp(ibv_get_device_name(*device), argv[1])) context = ibv_open_device(*device);
    CHECK(context);
    gid_index = atoi(argv[2]);
    struct ibv_pd *pd = ibv_alloc_pd(context);
    CHECK(pd);
    CHECK((mr = ibv_reg_mr(pd, buffer, sizeof buffer, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)));
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) run(&scenarios[i]);
    return 0;
}
