/* SPDX-License-Identifier: MIT */
#ifndef OPAL_BTL_USNIC_NICSEL_H
#define OPAL_BTL_USNIC_NICSEL_H

#include <nicsel.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <stdbool.h>

struct opal_btl_usnic_module_t;
struct opal_btl_usnic_proc_t;

bool opal_btl_usnic_nicsel_select(struct fi_info *list);
bool opal_btl_usnic_nicsel_wants(const struct fi_info *info);
void opal_btl_usnic_nicsel_prefix(struct opal_btl_usnic_module_t *module);
bool opal_btl_usnic_nicsel_publish(struct fi_info *list);
void opal_btl_usnic_nicsel_match(struct opal_btl_usnic_proc_t *proc);
void opal_btl_usnic_nicsel_close(void);

/* fi_send(), for a buffer that starts with room for the prefix. The length is the payload's. */
static inline ssize_t opal_btl_usnic_nicsel_send(const nicsel_prefix *prefix, struct fid_ep *ep, void *buffer,
                                                 size_t length, void *desc, fi_addr_t to, void *context)
{
    nicsel_span span;

    if (NICSEL_OK != nicsel_send_prepare(prefix, buffer, length, &span)) {
        return -FI_EMSGSIZE;
    }
    return fi_send(ep, span.start, span.length, desc, to, context);
}

#endif
