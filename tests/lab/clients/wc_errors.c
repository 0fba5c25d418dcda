/* wc_errors DEVICE GID_INDEX: provokes real error completions between two connected RC queue pairs
 * on Soft-RoCE, and fails unless nicsel classifies them rightly.
 * Needs: nicsel libibverbs
 */
#include <infiniband/verbs.h>
#include <nicsel.h>
#include <time.h>
#include <unistd.h>

#include "rc.h"

enum mistake { NO_MISTAKE, SHORT_RECEIVE, NO_RECEIVE, BAD_RKEY, BAD_LKEY, PEER_STOPPED };
enum side { SENDER, RECEIVER };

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
    union ibv_gid gid;
    CHECK(!ibv_query_gid(mr->context, 1, gid_index, &gid));
    CHECK(!rc_connect_qp(sender, 1, gid_index, gid, receiver->qp_num));
    CHECK(!rc_connect_qp(receiver, 1, gid_index, gid, sender->qp_num));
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
