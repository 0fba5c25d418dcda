/* Prints the first device of its list. libgomp has pinned the main thread by then, if OMP_PROC_BIND says so.
 * Needs: libibverbs
 */
#include <infiniband/verbs.h>
#include <omp.h>
#include <stdio.h>

int main(void) {
    struct ibv_device **devices = ibv_get_device_list(NULL);
    printf("%s, %d places\n", devices && devices[0] ? devices[0]->name : "none", omp_get_num_places());
    return 0;
}
