/* A plugin that brings libibverbs with it, as UCX's modules do.
 * Needs: libibverbs
 */
#include <infiniband/verbs.h>

struct ibv_device **plugin_list(int *count) {
    struct ibv_device **volatile list = ibv_get_device_list(count);
    return list;
}

/* Compiles to a jump, so the plugin is not on the stack. */
struct ibv_device **plugin_list_by_jump(int *count) { return ibv_get_device_list(count); }
