/* The usnic stand-in's endpoints and completion queues, with the rules of each release for the prefix and for errors. */
#include <netinet/in.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <stdio.h>
#include <unistd.h>

#include "standin.h"

enum { LARGEST_PAYLOAD = 1472, HEADER_FILL = 0xee, DAMAGE_FILL = 0xbd };

struct endpoint {
    struct fid_ep fid;
    struct completions *completions;
    struct queue receives;
    struct sockaddr_in name;
    int socket;
};

struct completions {
    struct fid_cq fid;
    struct endpoint *endpoint;
    struct queue sent;
    struct fi_cq_err_entry error;
};

static int release, damage_every;
static unsigned long received, damaged;

void print_damage(void) {
    if (received) fprintf(stderr, "standin: damaged %lu\n", damaged);
}

/* In libfabric 1.0 a send starts at the payload, and from 1.1 at the prefix. The headers go before the payload in both. */
static ssize_t ep_send(struct fid_ep *fid, const void *start, size_t length, void *desc, fi_addr_t to, void *context) {
    struct endpoint *endpoint = (struct endpoint *)fid;
    struct sockaddr_in peer = {.sin_family = AF_INET, .sin_port = (in_port_t)to, .sin_addr = {to >> 16}};
    size_t skipped = release == 0 ? 0 : PREFIX_BYTES;
    char *payload = (char *)start + skipped;
    if (length < skipped || length - skipped > LARGEST_PAYLOAD) return -FI_EMSGSIZE;
    memset(payload - HEADER_BYTES, HEADER_FILL, HEADER_BYTES);
    sendto(endpoint->socket, payload, length - skipped, 0, (struct sockaddr *)&peer, sizeof peer);
    push(&endpoint->completions->sent, (struct item){.context = context});
    return 0;
}

/* A receive starts at the prefix in every release. */
static ssize_t ep_recv(struct fid_ep *fid, void *start, size_t length, void *desc, fi_addr_t from, void *context) {
    if (length < PREFIX_BYTES) return -FI_EINVAL;
    push(&((struct endpoint *)fid)->receives, (struct item){context, (char *)start + PREFIX_BYTES, length - PREFIX_BYTES});
    return 0;
}

static ssize_t ep_recvmsg(struct fid_ep *fid, const struct fi_msg *message, uint64_t flags) {
    return ep_recv(fid, message->msg_iov->iov_base, message->msg_iov->iov_len, NULL, 0, message->context);
}

static int ep_getname(fid_t fid, void *name, size_t *size) {
    *size = sizeof(struct sockaddr_in);
    memcpy(name, &((struct endpoint *)fid)->name, *size);
    return 0;
}

static int ep_bind(struct fid *fid, struct fid *to, uint64_t flags) {
    struct endpoint *endpoint = (struct endpoint *)fid;
    if (to->fclass != FI_CLASS_CQ) return 0;
    endpoint->completions = (struct completions *)to;
    endpoint->completions->endpoint = endpoint;
    return 0;
}

static int ep_control(struct fid *fid, int command, void *argument) {
    struct endpoint *endpoint = (struct endpoint *)fid;
    struct sockaddr *name = (struct sockaddr *)&endpoint->name;
    socklen_t size = sizeof endpoint->name;
    if (command != FI_ENABLE) return -FI_ENOSYS;
    return bind(endpoint->socket, name, size) || getsockname(endpoint->socket, name, &size) ? -errno : 0;
}

static int any_close(struct fid *fid) {
    if (fid->fclass == FI_CLASS_EP) {
        close(((struct endpoint *)fid)->socket);
        ((struct endpoint *)fid)->completions->endpoint = NULL;
    }
    free(fid);
    return 0;
}

static struct fi_ops fid_operations = {.size = sizeof fid_operations, .close = any_close, .bind = ep_bind, .control = ep_control};

int ep_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep, void *context) {
    static struct fi_ops_msg of_messages = {.size = sizeof of_messages, .recv = ep_recv, .recvmsg = ep_recvmsg, .send = ep_send};
    static struct fi_ops_cm of_names = {.size = sizeof of_names, .getname = ep_getname};
    struct endpoint *endpoint = calloc(1, sizeof *endpoint);
    endpoint->fid = (struct fid_ep){.fid = {.fclass = FI_CLASS_EP, .ops = &fid_operations}, .msg = &of_messages, .cm = &of_names};
    endpoint->name = *(struct sockaddr_in *)info->src_addr;
    endpoint->socket = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    release = rules();
    damage_every = setting("STANDIN_DAMAGE", 0);
    *ep = &endpoint->fid;
    return 0;
}

/* Fills the oldest receive, and gives its context. NULL if no packet waits, or if the packet becomes the queue's error. */
static void *take_packet(struct completions *completions) {
    struct endpoint *endpoint = completions->endpoint;
    if (completions->error.err || !endpoint || is_empty(&endpoint->receives)) return NULL;
    struct item receive = peek(&endpoint->receives);
    ssize_t length = recv(endpoint->socket, receive.buffer, receive.length, MSG_TRUNC);
    if (length < 0) return NULL;
    pop(&endpoint->receives);
    memset(receive.buffer - HEADER_BYTES, HEADER_FILL, HEADER_BYTES);
    received++;
    if ((size_t)length <= receive.length && !(damage_every && received % damage_every == 0)) return receive.context;

    int code = damaged++ % 2 ? FI_ETRUNC : FI_ECRC;
    memset(receive.buffer, DAMAGE_FILL, receive.length);
    /* Before libfabric 1.2 only prov_errno has the cause. */
    completions->error = (struct fi_cq_err_entry){.op_context = receive.context, .err = release < 2 ? FI_EIO : code, .prov_errno = code};
    return NULL;
}

static ssize_t cq_read(struct fid_cq *fid, void *room, size_t most) {
    struct completions *completions = (struct completions *)fid;
    struct fi_cq_entry *entries = room;
    size_t count = 0;
    while (count < most && !is_empty(&completions->sent)) entries[count++].op_context = pop(&completions->sent).context;
    while (count < most && (entries[count].op_context = take_packet(completions))) count++;
    if (count) return count;
    return completions->error.err ? -FI_EAVAIL : -FI_EAGAIN;
}

/* libfabric 1.0 returns the size of the entry, and 0 for none. */
static ssize_t cq_readerr(struct fid_cq *fid, struct fi_cq_err_entry *entry, uint64_t flags) {
    struct fi_cq_err_entry *error = &((struct completions *)fid)->error;
    if (!error->err) return release == 0 ? 0 : -FI_EAGAIN;
    memcpy(entry, error, offsetof(struct fi_cq_err_entry, err_data));
    error->err = 0;
    return release == 0 ? (ssize_t)sizeof *entry : 1;
}

int cq_open(struct fid_domain *domain, struct fi_cq_attr *attributes, struct fid_cq **cq, void *context) {
    static struct fi_ops_cq operations = {.size = sizeof operations, .read = cq_read, .readerr = cq_readerr};
    if (attributes->format != FI_CQ_FORMAT_CONTEXT) return -FI_ENOSYS;
    *cq = calloc(1, sizeof(struct completions));
    **cq = (struct fid_cq){.fid = {.fclass = FI_CLASS_CQ, .ops = &fid_operations}, .ops = &operations};
    return 0;
}
