/* What the two halves of the usnic stand-in share. provider.c says how it is used. */
#ifndef STANDIN_H
#define STANDIN_H

#include <rdma/fi_endpoint.h>
#include <stdlib.h>
#include <string.h>

enum { PREFIX_BYTES = 64, HEADER_BYTES = 42, QUEUE_ROOM = 4096 };

struct queue {
    struct item {
        void *context;
        char *buffer;
        size_t length;
    } items[QUEUE_ROOM];
    unsigned head, tail;
};

static inline int is_empty(const struct queue *queue) { return queue->head == queue->tail; }
static inline void push(struct queue *queue, struct item item) { queue->items[queue->tail++ % QUEUE_ROOM] = item; }
static inline struct item peek(const struct queue *queue) { return queue->items[queue->head % QUEUE_ROOM]; }
static inline struct item pop(struct queue *queue) { return queue->items[queue->head++ % QUEUE_ROOM]; }

static inline int setting(const char *name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }
static inline int rules(void) { return setting("STANDIN_RULES", FI_MINOR_VERSION); }

int ep_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep, void *context);
int cq_open(struct fid_domain *domain, struct fi_cq_attr *attributes, struct fid_cq **cq, void *context);
void print_damage(void);

#endif
