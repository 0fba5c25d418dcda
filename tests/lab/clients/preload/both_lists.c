/* both_lists STEP...: for each step in turn, in one process:
 *   verbs, rdmacm   print the devices that libibverbs or librdmacm lists
 *   fabric          print the domains of verbs;ofi_rxm, and open the first
 *   named           the same, with hints that name the domain $DOMAIN
 *   anything else   run as a shell command, in which $PPID is this process
 * Needs: libibverbs librdmacm libfabric
 */
#include <assert.h>
#include <infiniband/verbs.h>
#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_verbs(void) {
    struct ibv_device **list = ibv_get_device_list(NULL);
    assert(list);
    for (int i = 0; list[i]; i++) printf(" %s", list[i]->name);
    ibv_free_device_list(list);
}

static int by_name(const void *a, const void *b) {
    struct ibv_context *const *left = a, *const *right = b;
    return strcmp((*left)->device->name, (*right)->device->name);
}

static void print_rdmacm(void) {
    int count;
    struct ibv_context **list = rdma_get_devices(&count);
    assert(list);
    qsort(list, count, sizeof *list, by_name);
    for (int i = 0; list[i]; i++) printf(" %s", list[i]->device->name);
    rdma_free_devices(list);
}

static void print_fabric(const char *domain_name) {
    struct fi_info *hints = fi_allocinfo(), *list;
    hints->fabric_attr->prov_name = strdup("verbs;ofi_rxm");
    hints->domain_attr->name = domain_name ? strdup(domain_name) : NULL;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    hints->ep_attr->type = FI_EP_RDM;
    assert(!fi_getinfo(FI_VERSION(1, 9), NULL, NULL, 0, hints, &list));
    for (struct fi_info *info = list, *first; info; info = info->next) {
        for (first = list; strcmp(first->domain_attr->name, info->domain_attr->name);) first = first->next;
        if (first == info) printf(" %s", info->domain_attr->name);
    }

    struct fid_fabric *fabric;
    struct fid_domain *domain;
    assert(!fi_fabric(list->fabric_attr, &fabric, NULL) && !fi_domain(fabric, list, &domain, NULL));
    assert(!fi_close(&domain->fid) && !fi_close(&fabric->fid));
    fi_freeinfo(list);
    fi_freeinfo(hints);
}

int main(int argc, char **argv) {
    for (int arg = 1; arg < argc; arg++) {
        const char *step = argv[arg];
        printf("[");
        if (!strcmp(step, "verbs")) print_verbs();
        else if (!strcmp(step, "rdmacm")) print_rdmacm();
        else if (!strcmp(step, "fabric")) print_fabric(NULL);
        else if (!strcmp(step, "named")) print_fabric(getenv("DOMAIN"));
        else assert(!system(step));
        printf(" ]");
    }
    puts("");
}
