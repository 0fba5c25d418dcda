/* Two ends of a reliable connection in one process, each on a NIC of its own. */
#ifndef LAB_RC_H
#define LAB_RC_H

#include <infiniband/verbs.h>
#include <nicsel.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

enum { PATIENCE_SECONDS = 30 };

struct rc_end {
    struct ibv_qp *qp;
    struct ibv_mr *mr;
    int port, gid_index;
    union ibv_gid gid;
    char buffer[256];
};

/* Returns 0 or an errno. */
static inline int rc_connect_qp(struct ibv_qp *qp, int port, int gid_index, union ibv_gid peer_gid, uint32_t peer) {
    struct ibv_qp_attr attr = {
        .qp_state = IBV_QPS_INIT, .port_num = port, .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
        .path_mtu = IBV_MTU_1024, .dest_qp_num = peer, .min_rnr_timer = 1, .timeout = 16, .retry_cnt = 6, .rnr_retry = 1,
        .ah_attr = {.is_global = 1, .port_num = port, .grh = {.dgid = peer_gid, .sgid_index = gid_index, .hop_limit = 1}}};
    int error = ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    if (error) return error;
    attr.qp_state = IBV_QPS_RTR;
    error = ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                         IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
    if (error) return error;
    attr.qp_state = IBV_QPS_RTS;
    return ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                                        IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
}

static inline void rc_open(struct rc_end *end, struct ibv_device *device, int port, int gid_index) {
    struct ibv_context *context = ibv_open_device(device);
    CHECK(context);
    struct ibv_pd *pd = ibv_alloc_pd(context);
    struct ibv_cq *cq = ibv_create_cq(context, 16, NULL, NULL, 0);
    CHECK(pd && cq);
    struct ibv_qp_init_attr init = {
        .send_cq = cq, .recv_cq = cq, .cap = {4, 4, 1, 1, 0}, .qp_type = IBV_QPT_RC, .sq_sig_all = 1};
    *end = (struct rc_end){.qp = ibv_create_qp(pd, &init), .port = port, .gid_index = gid_index};
    end->mr = ibv_reg_mr(pd, end->buffer, sizeof end->buffer, IBV_ACCESS_LOCAL_WRITE);
    CHECK(end->qp && end->mr);
    if (ibv_query_gid(context, port, gid_index, &end->gid)) FAIL("%s has no GID %d", device->name, gid_index);
}

static inline void rc_open_nic(struct rc_end *end, const nicsel_nic *nic) {
    rc_open(end, nic->ibv_device, nic->port, nic->gid_index);
    CHECK(!memcmp(end->gid.raw, nic->gid, sizeof nic->gid));
}

static inline void rc_close(struct rc_end *end) {
    struct ibv_cq *cq = end->qp->send_cq;
    struct ibv_pd *pd = end->qp->pd;
    struct ibv_context *context = pd->context;
    CHECK(!ibv_destroy_qp(end->qp) && !ibv_dereg_mr(end->mr) && !ibv_destroy_cq(cq));
    CHECK(!ibv_dealloc_pd(pd) && !ibv_close_device(context));
}

static inline void rc_connect(struct rc_end *a, struct rc_end *b) {
    int error = rc_connect_qp(a->qp, a->port, a->gid_index, b->gid, b->qp->qp_num);
    if (!error) error = rc_connect_qp(b->qp, b->port, b->gid_index, a->gid, a->qp->qp_num);
    if (error) FAIL("cannot connect: %s", strerror(error));
}

static inline enum ibv_wc_status rc_wait(struct rc_end *end) {
    struct ibv_wc wc;
    for (time_t since = time(NULL); time(NULL) - since < PATIENCE_SECONDS; usleep(200))
        if (ibv_poll_cq(end->qp->send_cq, 1, &wc) == 1) return wc.status;
    FAIL("no completion came");
}

/* Sends a numbered message and returns the sender's status. On success it has arrived intact. */
static inline enum ibv_wc_status rc_transfer(struct rc_end *from, struct rc_end *to, int number) {
    struct ibv_sge source = {(uintptr_t)from->buffer, sizeof from->buffer, from->mr->lkey};
    struct ibv_sge target = {(uintptr_t)to->buffer, sizeof to->buffer, to->mr->lkey};
    struct ibv_recv_wr receive = {.sg_list = &target, .num_sge = 1}, *bad_receive;
    struct ibv_send_wr send = {.sg_list = &source, .num_sge = 1, .opcode = IBV_WR_SEND}, *bad_send;
    snprintf(from->buffer, sizeof from->buffer, "message %d", number);
    CHECK(!ibv_post_recv(to->qp, &receive, &bad_receive) && !ibv_post_send(from->qp, &send, &bad_send));
    enum ibv_wc_status status = rc_wait(from);
    if (status != IBV_WC_SUCCESS) return status;
    CHECK_INT(rc_wait(to), IBV_WC_SUCCESS);
    CHECK_STR(to->buffer, from->buffer);
    return status;
}

/* The choice from `list` of a rank on `cpus`. NULL, after saying why, if there is no NIC. */
static inline nicsel_selection *rc_select(const nicsel_context *context, struct ibv_device **list, const char *cpus) {
    nicsel_request request = {.struct_size = sizeof request, .cpus = cpus};
    nicsel_selection *selection;
    nicsel_status status = nicsel_select_ibv_device(context, &request, list, &selection);
    if (status == NICSEL_OK) return selection;
    CHECK_INT(status, NICSEL_NO_NIC);
    puts(nicsel_last_error());
    nicsel_selection_free(selection);
    return NULL;
}

#endif
