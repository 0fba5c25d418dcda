/* wc_errors DEVICE GID_INDEX: provoke real error completions on two connected RC QPs.
 * Needs: libibverbs
 */
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define MUST(x) do { if (!(x)) { perror(#x); exit(1); } } while (0)
static struct ibv_context *ctx;
static struct ibv_mr *mr;
static char buffer[512];
static int gid_index;

static void connect_qp(struct ibv_qp *qp, uint32_t peer) {
    struct ibv_qp_attr a = {.qp_state = IBV_QPS_INIT, .port_num = 1, .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
        .path_mtu = IBV_MTU_1024, .dest_qp_num = peer, .min_rnr_timer = 1, .timeout = 14, .retry_cnt = 2, .rnr_retry = 1,
        .ah_attr = {.is_global = 1, .port_num = 1, .grh = {.sgid_index = gid_index, .hop_limit = 1}}};
    MUST(!ibv_query_gid(ctx, 1, gid_index, &a.ah_attr.grh.dgid));
    MUST(!ibv_modify_qp(qp, &a, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
    a.qp_state = IBV_QPS_RTR;
    MUST(!ibv_modify_qp(qp, &a, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER));
    a.qp_state = IBV_QPS_RTS;
    MUST(!ibv_modify_qp(qp, &a, IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                                IBV_QP_MAX_QP_RD_ATOMIC));
}

enum fault { NONE, SHORT_RECV, NO_RECV, BAD_RKEY, BAD_LKEY, PEER_IN_ERROR };
static void run(const char *name, enum fault fault) {
    struct ibv_cq *cq = ibv_create_cq(ctx, 16, NULL, NULL, 0);
    struct ibv_qp_init_attr init = {.send_cq = cq, .recv_cq = cq, .cap = {4, 4, 1, 1}, .qp_type = IBV_QPT_RC, .sq_sig_all = 1};
    struct ibv_qp *tx = ibv_create_qp(mr->pd, &init), *rx = ibv_create_qp(mr->pd, &init);
    MUST(tx && rx);
    connect_qp(tx, rx->qp_num);
    connect_qp(rx, tx->qp_num);
    struct ibv_sge from = {(uintptr_t)buffer, 128, mr->lkey + (fault == BAD_LKEY)};
    struct ibv_sge to = {(uintptr_t)buffer + 256, fault == SHORT_RECV ? 16 : 256, mr->lkey};
    struct ibv_recv_wr recv = {.wr_id = 1, .sg_list = &to, .num_sge = 1}, *bad_recv;
    struct ibv_send_wr send = {.sg_list = &from, .num_sge = 1, .opcode = fault == BAD_RKEY ? IBV_WR_RDMA_WRITE : IBV_WR_SEND,
        .wr.rdma = {to.addr, mr->rkey + 1}}, *bad_send;
    if (fault != NO_RECV) MUST(!ibv_post_recv(rx, &recv, &bad_recv));
    if (fault == PEER_IN_ERROR) MUST(!ibv_modify_qp(rx, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE));
    MUST(!ibv_post_send(tx, &send, &bad_send));
    printf("%-14s", name);
    struct ibv_wc wc;
    for (int i = 0; i < 100; i++, usleep(10000))
        if (ibv_poll_cq(cq, 1, &wc) == 1)
            printf(" [%s %d %s]", wc.wr_id ? "recv" : "send", wc.status, ibv_wc_status_str(wc.status));
    puts("");
    ibv_destroy_qp(tx), ibv_destroy_qp(rx), ibv_destroy_cq(cq);
}

int main(int argc, char **argv) {
    if (argc != 3) return fputs("usage: wc_errors DEVICE GID_INDEX\n", stderr), 2;
    for (struct ibv_device **d = ibv_get_device_list(NULL); d && *d; d++)
        if (!strcmp(ibv_get_device_name(*d), argv[1])) ctx = ibv_open_device(*d);
    gid_index = atoi(argv[2]);
    MUST(ctx);
    MUST(mr = ibv_reg_mr(ibv_alloc_pd(ctx), buffer, sizeof buffer, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
    run("no fault", NONE), run("short recv", SHORT_RECV), run("no recv", NO_RECV);
    run("bad rkey", BAD_RKEY), run("bad lkey", BAD_LKEY), run("peer in error", PEER_IN_ERROR);
}
