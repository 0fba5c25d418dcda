/* Preloaded, this stands in for the kernel's list of queue pairs.
 *
 * QUEUE_PAIRS has words of the form NUMBER,PID,TYPE,STATE,COUNT: so many queue pairs on port 1 of mlx5_NUMBER, where the
 * number is below 16. A PID of -1 stands for the kernel.
 */
#define _GNU_SOURCE
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DEVICES = 16, LARGEST_ENTRY = 128 };

static int ours = -1, command, device, left;
static const char *words;
static struct { int device, pid, type, state; } word;
static char *end;

static struct nlattr *put(int kind, const void *value, size_t bytes) {
    struct nlattr *attribute = (struct nlattr *)end;
    *attribute = (struct nlattr){NLA_HDRLEN + bytes, kind};
    memcpy(end + NLA_HDRLEN, value, bytes);
    end += NLA_ALIGN(attribute->nla_len);
    return attribute;
}

static void put_queue_pair(void) {
    struct nlattr *entry = put(RDMA_NLDEV_ATTR_RES_QP_ENTRY | NLA_F_NESTED, "", 0);
    put(RDMA_NLDEV_ATTR_PORT_INDEX, &(int){1}, 4);
    for (int kind = RDMA_NLDEV_ATTR_RES_LQPN; kind <= RDMA_NLDEV_ATTR_RES_SQ_PSN; kind++) put(kind, &left, 4);
    put(RDMA_NLDEV_ATTR_RES_TYPE, &(char){word.type}, 1);
    put(RDMA_NLDEV_ATTR_RES_STATE, &(char){word.state}, 1);
    if (word.pid < 0) put(RDMA_NLDEV_ATTR_RES_KERN_NAME, "ib_core", 8);
    if (word.pid > 0) put(RDMA_NLDEV_ATTR_RES_PID, &word.pid, 4);
    entry->nla_len = end - (char *)entry;
}

/* Whether the device that was asked for has another queue pair. */
static int has_more(void) {
    for (int length; !left || word.device != device; words += length) {
        if (sscanf(words, "%d,%d,%d,%d,%d%n", &word.device, &word.pid, &word.type, &word.state, &left, &length) != 5) return left = 0;
    }
    return 1;
}

int socket(int domain, int type, int protocol) {
    if (domain != AF_NETLINK || protocol != NETLINK_RDMA) return syscall(SYS_socket, domain, type, protocol);
    return ours = dup(0);
}

ssize_t send(int socket, const void *request, size_t bytes, int flags) {
    if (socket != ours) return sendto(socket, request, bytes, flags, NULL, 0);
    command = RDMA_NL_GET_OP(((const struct nlmsghdr *)request)->nlmsg_type);
    device = command == RDMA_NLDEV_CMD_GET ? 0 : *(const int *)((const char *)request + NLMSG_HDRLEN + NLA_HDRLEN);
    words = getenv("QUEUE_PAIRS");
    return bytes;
}

ssize_t recv(int socket, void *buffer, size_t room, int flags) {
    if (socket != ours) return recvfrom(socket, buffer, room, flags, NULL, NULL);
    struct nlmsghdr header = {.nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command)};
    end = (char *)buffer + NLMSG_HDRLEN;
    if (command == RDMA_NLDEV_CMD_GET && device < DEVICES) {
        char name[16];
        put(RDMA_NLDEV_ATTR_DEV_INDEX, &device, 4);
        put(RDMA_NLDEV_ATTR_DEV_NAME, name, snprintf(name, sizeof name, "mlx5_%d", device++ % DEVICES) + 1);
    } else if (command == RDMA_NLDEV_CMD_RES_QP_GET && has_more()) {
        struct nlattr *table = put(RDMA_NLDEV_ATTR_RES_QP | NLA_F_NESTED, "", 0);
        for (; end + LARGEST_ENTRY < (char *)buffer + room && has_more(); left--) put_queue_pair();
        table->nla_len = end - (char *)table;
    } else {
        header.nlmsg_type = NLMSG_DONE;
    }
    header.nlmsg_len = end - (char *)buffer;
    memcpy(buffer, &header, sizeof header);
    return header.nlmsg_len;
}
