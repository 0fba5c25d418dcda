/* Gives each Soft-RoCE device the PCI function of its netdev as its parent, as a hardware NIC has. Without a parent,
 * UCX, libfabric and hwloc cannot tell where a device is, and a stock job does worse than it would on a real node.
 *
 * rxe has set its netdev by the time that it registers. It passes no DMA device, so DMA stays virtual.
 */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <rdma/ib_verbs.h>

static int adopt(struct kprobe *probe, struct pt_regs *registers) {
    struct ib_device *device = (void *)regs_get_kernel_argument(registers, 0);
    struct net_device *netdev = device->port_data ? rcu_dereference_raw(device->port_data[1].netdev) : NULL;
    struct device *parent = netdev ? netdev->dev.parent : NULL;
    (void)probe;
    while (parent && !dev_is_pci(parent)) parent = parent->parent; /* virtio has a level in between */
    if (!device->dev.parent) device->dev.parent = parent;
    return 0;
}

static struct kprobe probe = {.symbol_name = "ib_register_device", .pre_handler = adopt};

static int start(void) { return register_kprobe(&probe); }
module_init(start);
MODULE_LICENSE("Dual MIT/GPL");
