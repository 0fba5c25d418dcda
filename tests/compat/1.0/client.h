/* What the clients of release 1.0 share. */
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "nicsel.h"

#define CHECK_OK(call) ((call) == NICSEL_OK ? (void)0 : FAIL("%s: %s", #call, nicsel_last_error()))

/* A zeroed struct with its size set. It ends where memory does, so a library that reads or writes
 * its own, larger size crashes. */
static void *new_struct(size_t size) {
    size_t page = sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    CHECK_INT(mprotect(pages + page, page, PROT_NONE), 0);
    uint32_t *struct_size = (uint32_t *)(pages + page - size);
    *struct_size = size;
    return struct_size;
}

/* Frees the config. */
static nicsel_context *context_from(nicsel_config *config) {
    nicsel_context *context;
    CHECK_OK(nicsel_context_new(config, &context));
    nicsel_config_free(config);
    return context;
}
