/* Builds lists of real libfabric entries. */
#ifndef FI_LIST_H
#define FI_LIST_H

#include <rdma/fabric.h>

#include "check.h"

/* libfabric exports no way to make a fid_nic, so the list owns these. */
struct listed_nic {
    struct fid_nic nic;
    struct fi_bus_attr bus;
};

/* Appends an RDM entry. `pci` may be NULL, for an entry without `nic`. */
static struct fi_info *list_append(struct fi_info **list, const char *provider, const char *fabric,
                                   const char *domain, const char *pci) {
    struct fi_info *entry = fi_allocinfo();
    CHECK(entry);
    entry->ep_attr->type = FI_EP_RDM;
    entry->fabric_attr->prov_name = strdup(provider);
    entry->fabric_attr->name = strdup(fabric);
    entry->domain_attr->name = strdup(domain);
    if (pci) {
        struct listed_nic *listed = (struct listed_nic *)calloc(1, sizeof *listed);
        struct fi_pci_attr *address = &listed->bus.attr.pci;
        CHECK_INT(sscanf(pci, "%hx:%hhx:%hhx.%hhx", &address->domain_id, &address->bus_id, &address->device_id,
                         &address->function_id), 4);
        listed->bus.bus_type = FI_BUS_PCI;
        listed->nic.bus_attr = &listed->bus;
        entry->nic = &listed->nic;
    }
    while (*list) list = &(*list)->next;
    return *list = entry;
}

static int list_position(const struct fi_info *list, const struct fi_info *entry) {
    int position = 0;
    for (; list && list != entry; list = list->next) position++;
    CHECK(list);
    return position;
}

static void list_free(struct fi_info *list) {
    for (struct fi_info *entry = list; entry; entry = entry->next) {
        free(entry->nic);
        entry->nic = NULL;
    }
    fi_freeinfo(list);
}

/* Fails if the run was meant for another release than the one that is loaded. */
static void check_libfabric_release(void) {
    const char *major = getenv("EXPECT_LIBFABRIC_MAJOR");
    if (major) CHECK_INT(FI_MAJOR(fi_version()), atoi(major));
}

#endif
