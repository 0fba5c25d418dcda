/* What nicsel would change in a task's environment, as plain data that can leave the process that asked. */
#ifndef CHANGES_H
#define CHANGES_H

#include <stdbool.h>
#include <stdint.h>

struct task {
    char **environment;
    uint32_t local_rank, local_size;
    const char *const *defaults; /* name=value */
    int default_count;
};

struct changes {
    char failure[1024];    /* empty if there is none */
    char warning[1024];    /* the same */
    bool is_about_task;    /* the node's other tasks may not have that failure */
    char variables[65536]; /* "NAME=value" to set and "NAME" to unset, each ending in NUL; then an empty one */
};

/* Each takes a `struct task` and a zeroed `struct changes`. */
void changes_to_steer(const void *task, void *changes);
/* Only unsets what nicsel set for an outer step, which may have been on another node. */
void changes_to_withdraw(const void *task, void *changes);

#endif
