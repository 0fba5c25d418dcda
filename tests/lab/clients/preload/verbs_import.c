/* Opens the last device of the whole list, then prints what ibv_import_device makes of it.
 * Needs: libibverbs
 */
#include <assert.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
    int count;
    setenv("NICSEL_PRELOAD", "off", 1);
    struct ibv_device **all = ibv_get_device_list(&count);
    setenv("NICSEL_PRELOAD", "pin", 1);
    assert(all && count > 0);
    struct ibv_context *opened = ibv_open_device(all[count - 1]);
    assert(opened);
    puts(ibv_import_device(dup(opened->cmd_fd)) ? "imported" : strerror(errno));
}
