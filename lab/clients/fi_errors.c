/* fi_errors PROVIDER rdm|dgram ADDRESS: an endpoint bound to ADDRESS sends to itself.
 * Prints its message prefix, then provokes a truncation and a cancellation.
 * Needs: libfabric
 */
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define OK(x) do { int e = (x); if (e < 0) { printf("%s: %s\n", #x, fi_strerror(-e)); exit(1); } } while (0)
static struct fid_cq *cq;
static struct fi_context2 tx, rx;
static char buffer[1024];

static void drain(const char *name) {
    printf("  %-8s", name);
    for (int i = 0; i < 200; i++, usleep(5000)) {
        struct fi_cq_msg_entry c;
        struct fi_cq_err_entry e = {0};
        ssize_t n = fi_cq_read(cq, &c, 1);
        if (n == 1) printf(" [%s ok len=%zu]", c.op_context == &rx ? "recv" : "send", c.len);
        if (n != -FI_EAVAIL) continue;
        n = fi_cq_readerr(cq, &e, 0);
        printf(" [%s readerr=%zd err=%d (%s) prov_errno=%d len=%zu olen=%zu]", e.op_context == &rx ? "recv" : "send",
               n, e.err, fi_strerror(e.err), e.prov_errno, e.len, e.olen);
    }
    puts("");
}

int main(int argc, char **argv) {
    if (argc != 4) return fputs("usage: fi_errors PROVIDER rdm|dgram ADDRESS\n", stderr), 2;
    struct fi_info *hints = fi_allocinfo(), *info;
    struct fid_fabric *fabric; struct fid_domain *domain; struct fid_av *av; struct fid_ep *ep; struct fid_mr *mr;
    char name[128]; size_t length = sizeof name; fi_addr_t self;
    setbuf(stdout, NULL);
    hints->caps = FI_MSG;
    hints->mode = FI_CONTEXT | FI_MSG_PREFIX;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    hints->ep_attr->type = strcmp(argv[2], "dgram") ? FI_EP_RDM : FI_EP_DGRAM;
    hints->fabric_attr->prov_name = strdup(argv[1]);
    OK(fi_getinfo(FI_VERSION(1, 17), argv[3], NULL, FI_SOURCE, hints, &info));
    size_t prefix = info->mode & FI_MSG_PREFIX ? info->ep_attr->msg_prefix_size : 0;
    printf("%s %s: FI_MSG_PREFIX=%d msg_prefix_size=%zu\n", info->fabric_attr->prov_name, info->domain_attr->name,
           !!(info->mode & FI_MSG_PREFIX), info->ep_attr->msg_prefix_size);
    OK(fi_fabric(info->fabric_attr, &fabric, NULL));
    OK(fi_domain(fabric, info, &domain, NULL));
    OK(fi_av_open(domain, &(struct fi_av_attr){.type = FI_AV_MAP}, &av, NULL));
    OK(fi_cq_open(domain, &(struct fi_cq_attr){.format = FI_CQ_FORMAT_MSG}, &cq, NULL));
    OK(fi_endpoint(domain, info, &ep, NULL));
    OK(fi_ep_bind(ep, &av->fid, 0));
    OK(fi_ep_bind(ep, &cq->fid, FI_TRANSMIT | FI_RECV));
    OK(fi_enable(ep));
    OK(fi_mr_reg(domain, buffer, sizeof buffer, FI_SEND | FI_RECV, 0, 1, 0, &mr, NULL));
    OK(fi_getname(&ep->fid, name, &length));
    OK(fi_av_insert(av, name, 1, &self, 0, NULL));
    for (int small = 0; small < 2; small++) {
        ssize_t sent;
        OK(fi_recv(ep, buffer + 512, prefix + (small ? 16 : 256), fi_mr_desc(mr), FI_ADDR_UNSPEC, &rx));
        for (int i = 0; (sent = fi_send(ep, buffer, prefix + 100, fi_mr_desc(mr), self, &tx)) == -FI_EAGAIN && i < 2000; i++)
            fi_cq_read(cq, NULL, 0), usleep(5000);
        OK(sent);
        drain(small ? "100->16" : "100->256");
    }
    OK(fi_recv(ep, buffer + 512, 512, fi_mr_desc(mr), FI_ADDR_UNSPEC, &rx));
    OK(fi_cancel(&ep->fid, &rx));
    drain("cancel");
}
