/* Prints whether each version of fi_getinfo lists the loopback, linked and looked up. The oldest
 * get hints of their own size, so valgrind sees a call that is forwarded to a newer one.
 */
#include <assert.h>
#include <dlfcn.h>
#include <rdma/fabric.h>
#include <rdma/fi_errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef __typeof__(fi_getinfo) getinfo;
getinfo getinfo_1_0, getinfo_1_1, getinfo_1_2;
__asm__(".symver getinfo_1_0, fi_getinfo@FABRIC_1.0\n"
        ".symver getinfo_1_1, fi_getinfo@FABRIC_1.1\n"
        ".symver getinfo_1_2, fi_getinfo@FABRIC_1.2");

static void print_loopbacks(getinfo *get, size_t hints_size) {
    struct fi_info *hints = calloc(1, hints_size), *list;
    int loopbacks = 0, status = get(FI_VERSION(1, 4), NULL, NULL, 0, hints, &list);
    assert(status == 0 || (status == -FI_ENODATA && !list));
    for (struct fi_info *info = list; info; info = info->next) loopbacks += !strcmp(info->domain_attr->name, "lo");
    printf("%s ", loopbacks ? "lo" : "-");
    fi_freeinfo(list);
    free(hints);
}

int main(void) {
    void *library = dlopen("libfabric.so.1", RTLD_NOW);
    print_loopbacks(getinfo_1_0, offsetof(struct fi_info, nic));
    print_loopbacks(getinfo_1_1, offsetof(struct fi_info, nic));
    print_loopbacks(getinfo_1_2, sizeof(struct fi_info));
    print_loopbacks(fi_getinfo, sizeof(struct fi_info));
    print_loopbacks(dlsym(library, "fi_getinfo"), sizeof(struct fi_info));
    print_loopbacks(dlvsym(library, "fi_getinfo", "FABRIC_1.0"), offsetof(struct fi_info, nic));
    puts("");
}
