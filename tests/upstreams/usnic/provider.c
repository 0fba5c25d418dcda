/* A stand-in for libfabric's usnic provider, over UDP sockets: what Open MPI's usnic BTL asks for, and no more.
 * libfabric loads it from FI_PROVIDER_PATH. Preloaded as well, it gives fi_version() another answer.
 *
 *   STANDIN_DEVICES  "NAME INTERFACE ADDRESS PREFIX-LENGTH MBIT/S", with commas between devices
 *   STANDIN_RULES    the minor number of the libfabric 1.x whose provider it plays; the default is the latest
 *   STANDIN_VERSION  the minor number that fi_version() gives; the default is STANDIN_RULES
 *   STANDIN_DAMAGE   N: every Nth packet arrives as an error, FI_ECRC and FI_ETRUNC in turn
 *   STANDIN_BUSY     a device whose domain will not open
 *
 * It prints "standin: pair FROM TO" for each address that it is given, and "standin: damaged COUNT" at the end.
 */
#include <arpa/inet.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_ext_usnic.h>
#include <rdma/providers/fi_prov.h>
#include <stdio.h>
#include <sys/eventfd.h>

#include "standin.h"

enum { MOST_DEVICES = 8, MTU = 1500, IP_AND_UDP_BYTES = 28, QUEUE_SIZE = 512, VIRTUAL_FUNCTIONS = 64, QUEUES_EACH = 6 };

struct device {
    char name[16], interface[16], address[16], network[32];
    unsigned prefix_length, mbps;
    in_addr_t ip, mask;
};

/* A fabric, a domain, an event queue or an address vector. */
struct object {
    union {
        struct fid fid;
        struct fid_fabric fabric;
        struct fid_domain domain;
        struct fid_eq eq;
        struct fid_av av;
        struct fid_mr mr;
    };
    const struct device *device;
    struct object *bound_eq;
    struct queue events;
};

static struct device devices[MOST_DEVICES];
static int device_count;

uint32_t fi_version(void) { return FI_VERSION(1, setting("STANDIN_VERSION", rules())); }

static int object_close(struct fid *fid) {
    free(fid);
    return 0;
}

static int object_bind(struct fid *fid, struct fid *eq, uint64_t flags) {
    ((struct object *)fid)->bound_eq = (struct object *)eq;
    return 0;
}

static int object_control(struct fid *fid, int command, void *argument) {
    if (command != FI_GETWAIT) return -FI_ENOSYS;
    *(int *)argument = eventfd(0, 0);
    return 0;
}

static int describe_device(uint32_t version, struct fid_fabric *fabric, struct fi_usnic_info *info) {
    const struct device *device = ((struct object *)fabric)->device;
    info->ui.v1 = (struct fi_usnic_info_v1){device->mbps, device->mask, "", VIRTUAL_FUNCTIONS, QUEUES_EACH, QUEUES_EACH};
    strcpy(info->ui.v1.ui_ifname, device->interface);
    return 0;
}

/* There is no router. */
static int get_distance(struct fid_av *av, void *address, int *metric) {
    const struct device *device = ((struct object *)av)->device;
    *metric = (((struct sockaddr_in *)address)->sin_addr.s_addr ^ device->ip) & device->mask ? -1 : 0;
    return 0;
}

static int open_extensions(struct fid *fid, const char *name, uint64_t flags, void **operations, void *context) {
    static struct fi_usnic_ops_fabric of_fabric = {sizeof of_fabric, describe_device};
    static struct fi_usnic_ops_av of_av = {sizeof of_av, get_distance};
    *operations = strcmp(name, FI_USNIC_AV_OPS_1) ? (void *)&of_fabric : &of_av;
    return 0;
}

static struct object *new_object(size_t class, const struct device *device) {
    static struct fi_ops operations = {.size = sizeof operations, .close = object_close, .bind = object_bind,
                                       .control = object_control, .ops_open = open_extensions};
    struct object *object = calloc(1, sizeof *object);
    object->fid = (struct fid){.fclass = class, .ops = &operations};
    object->device = device;
    return object;
}

static int av_insert(struct fid_av *fid, const void *address, size_t count, fi_addr_t *out, uint64_t flags, void *context) {
    const struct object *av = (struct object *)fid;
    const struct sockaddr_in *peer = address;
    fprintf(stderr, "standin: pair %s %s\n", av->device->address, inet_ntoa(peer->sin_addr));
    *out = (fi_addr_t)peer->sin_addr.s_addr << 16 | peer->sin_port;
    push(&av->bound_eq->events, (struct item){.context = context});
    return 0;
}

static const char *av_straddr(struct fid_av *av, const void *address, char *text, size_t *size) {
    *size = snprintf(text, *size, "%s", inet_ntoa(((struct sockaddr_in *)address)->sin_addr)) + 1;
    return text;
}

static int av_open(struct fid_domain *domain, struct fi_av_attr *attributes, struct fid_av **av, void *context) {
    static struct fi_ops_av operations = {.size = sizeof operations, .insert = av_insert, .straddr = av_straddr};
    *av = &new_object(FI_CLASS_AV, ((struct object *)domain)->device)->av;
    (*av)->ops = &operations;
    return 0;
}

static int mr_reg(struct fid *domain, const void *start, size_t length, uint64_t access, uint64_t offset, uint64_t key,
                  uint64_t flags, struct fid_mr **mr, void *context) {
    *mr = &new_object(FI_CLASS_MR, NULL)->mr;
    return 0;
}

static int domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain, void *context) {
    static struct fi_ops_domain operations = {.size = sizeof operations, .av_open = av_open, .cq_open = cq_open, .endpoint = ep_open};
    static struct fi_ops_mr of_memory = {.size = sizeof of_memory, .reg = mr_reg};
    const struct device *device = ((struct object *)fabric)->device;
    if (!strcmp(getenv("STANDIN_BUSY") ?: "", device->name)) return -FI_EBUSY;
    *domain = &new_object(FI_CLASS_DOMAIN, device)->domain;
    (*domain)->ops = &operations;
    (*domain)->mr = &of_memory;
    return 0;
}

static ssize_t eq_read(struct fid_eq *eq, uint32_t *event, void *entry, size_t size, uint64_t flags) {
    struct queue *events = &((struct object *)eq)->events;
    if (is_empty(events)) return -FI_EAGAIN;
    *event = FI_AV_COMPLETE;
    *(struct fi_eq_entry *)entry = (struct fi_eq_entry){.context = pop(events).context, .data = 1};
    return sizeof(struct fi_eq_entry);
}

static ssize_t eq_sread(struct fid_eq *eq, uint32_t *event, void *entry, size_t size, int timeout, uint64_t flags) {
    return eq_read(eq, event, entry, size, flags);
}

static int eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attributes, struct fid_eq **eq, void *context) {
    static struct fi_ops_eq operations = {.size = sizeof operations, .read = eq_read, .sread = eq_sread};
    *eq = &new_object(FI_CLASS_EQ, NULL)->eq;
    (*eq)->ops = &operations;
    return 0;
}

static int fabric_open(struct fi_fabric_attr *attributes, struct fid_fabric **fabric, void *context) {
    static struct fi_ops_fabric operations = {.size = sizeof operations, .domain = domain_open, .eq_open = eq_open};
    for (const struct device *device = devices; device < devices + device_count; device++) {
        if (strcmp(attributes->name, device->name) && strcmp(attributes->name, device->network)) continue;
        *fabric = &new_object(FI_CLASS_FABRIC, device)->fabric;
        (*fabric)->ops = &operations;
        return 0;
    }
    return -FI_ENODATA;
}

static struct fi_info *new_entry(const struct device *device, uint32_t api, in_port_t port) {
    struct fi_info *info = fi_allocinfo();
    struct sockaddr_in *source = malloc(sizeof *source);
    *source = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = port, .sin_addr = {device->ip}};
    info->src_addr = source;
    info->src_addrlen = sizeof *source;
    info->addr_format = FI_SOCKADDR_IN;
    info->caps = FI_MSG | FI_SEND | FI_RECV;
    info->mode = FI_LOCAL_MR | FI_MSG_PREFIX;
    info->tx_attr->size = info->rx_attr->size = QUEUE_SIZE;
    info->tx_attr->iov_limit = info->rx_attr->iov_limit = 1;
    *info->ep_attr = (struct fi_ep_attr){.type = FI_EP_DGRAM, .protocol = FI_PROTO_UDP, .msg_prefix_size = PREFIX_BYTES};
    /* From API 1.3 the largest message counts the prefix, and from 1.4 the fabric is named after its network. */
    info->ep_attr->max_msg_size = MTU - IP_AND_UDP_BYTES + (api >= FI_VERSION(1, 3) ? PREFIX_BYTES : 0);
    info->fabric_attr->name = strdup(api >= FI_VERSION(1, 4) ? device->network : device->name);
    if (api >= FI_VERSION(1, 4)) info->domain_attr->name = strdup(device->name);
    return info;
}

static int getinfo(uint32_t api, const char *node, const char *service, uint64_t flags, const struct fi_info *hints,
                   struct fi_info **list) {
    const struct sockaddr_in *wanted = hints ? hints->src_addr : NULL;
    struct fi_info **tail = list;
    *list = NULL;
    if (!hints || !(hints->mode & FI_MSG_PREFIX)) return -FI_ENODATA;
    for (const struct device *device = devices; device < devices + device_count; device++) {
        if (wanted && wanted->sin_addr.s_addr != device->ip) continue;
        *tail = new_entry(device, api, wanted ? wanted->sin_port : 0);
        tail = &(*tail)->next;
    }
    return *list ? 0 : -FI_ENODATA;
}

static void read_device(const char *text, struct device *device) {
    sscanf(text, "%15s %15s %15s %u %u", device->name, device->interface, device->address, &device->prefix_length, &device->mbps);
    device->ip = inet_addr(device->address);
    device->mask = htonl(~0u << (32 - device->prefix_length));
    sprintf(device->network, "%s/%u", inet_ntoa((struct in_addr){device->ip & device->mask}), device->prefix_length);
}

struct fi_provider *fi_prov_ini(void) {
    static struct fi_provider provider = {.version = FI_VERSION(1, 0), .fi_version = FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION),
                                          .name = "usnic", .getinfo = getinfo, .fabric = fabric_open, .cleanup = print_damage};
    char *list = strdup(getenv("STANDIN_DEVICES") ?: ""), *rest = list;
    while (*list && rest && device_count < MOST_DEVICES) read_device(strsep(&rest, ","), &devices[device_count++]);
    free(list);
    return &provider;
}
