/* SPDX-License-Identifier: MIT */
/* Made by cbindgen from src/capi: edit that, then run `make header`. */

/*
 * nicsel picks the RDMA device, port and GID for every rank of a parallel job, and says why.
 * Start at nicsel_select(), which is all that most callers need.
 *
 * - Inputs are copied, and may be NULL only where that is said. Any other pointer must be valid.
 * - A call that returns a handle always sets it, to NULL on error. Always pass it to its _free().
 * - Strings are UTF-8 and end in NUL. Those that nicsel returns live as long as their handle.
 * - Later releases may add values to every enum. Compare them for equality only.
 * - nicsel never prints unasked, starts a thread, sets a variable or changes affinity, and no call
 *   is a cancellation point. It ends the process only if memory runs out.
 */

#ifndef NICSEL_H
#define NICSEL_H

#include <stddef.h>
#include <stdint.h>

struct fi_cq_err_entry;
struct fi_info;
struct ibv_device;

/**
 * The release of this header. nicsel_version() gives that of the running library.
 */
#define NICSEL_VERSION_MAJOR 1

/**
 * It goes up when something is added.
 */
#define NICSEL_VERSION_MINOR 2

/**
 * For nicsel_config_ignore(): every NICSEL_* variable, NICSEL_CONF too. Since 1.1.
 */
#define NICSEL_IGNORE_VARIABLES 1

/**
 * For nicsel_config_ignore(): the site's file of settings, /etc/nicsel.conf or $NICSEL_CONF. Since 1.1.
 */
#define NICSEL_IGNORE_SITE_FILE 2

/**
 * In nicsel_port_info.flags: `numa_node` is set.
 */
#define NICSEL_PORT_HAS_NUMA_NODE 1

/**
 * In nicsel_port_info.flags: the device is software, as rxe and siw are.
 */
#define NICSEL_PORT_SOFTWARE 2

/**
 * In nicsel_request.flags: `local_rank` is set.
 */
#define NICSEL_REQUEST_HAS_LOCAL_RANK 1

/**
 * In nicsel_request.flags: `package_rank` is set.
 */
#define NICSEL_REQUEST_HAS_PACKAGE_RANK 2

/**
 * In nicsel_request.flags: `accelerator_rank` is set.
 */
#define NICSEL_REQUEST_HAS_ACCELERATOR_RANK 4

/**
 * For nicsel_request.rails: every NIC that the node uses.
 */
#define NICSEL_RAILS_ALL 4294967295

/**
 * For nicsel_request.rails: what falls to the rank when all those are divided among the node's GPUs, or
 * for a rank without a GPU, among the local ranks. Since 1.1.
 */
#define NICSEL_RAILS_SHARE 4294967294

/**
 * The result of a call. After any status but NICSEL_OK, nicsel_last_error() names the cause, except
 * for the inline functions.
 */
enum nicsel_status
#ifdef __cplusplus
  : int32_t
#endif // __cplusplus
 {
    /**
     * The call did what was asked.
     */
    NICSEL_OK = 0,
    /**
     * Not a fault: no port is usable, or none reaches the peer. A selection is still returned, and
     * holds the verdicts.
     */
    NICSEL_NO_NIC = 1,
    /**
     * A NULL pointer, a short `struct_size`, an unknown flag or enum value, a bad described port or
     * a bad record.
     */
    NICSEL_ERR_ARGUMENT = 2,
    /**
     * A malformed setting or variable, or a rank that does not fit the machine.
     */
    NICSEL_ERR_SETTING = 3,
    /**
     * The description of the machine cannot be read.
     */
    NICSEL_ERR_SOURCE = 4,
    /**
     * This build or this machine cannot do what was asked.
     */
    NICSEL_ERR_UNSUPPORTED = 5,
    /**
     * A length is too short for the message prefix or for a record, or would overflow.
     */
    NICSEL_ERR_LENGTH = 6,
    /**
     * A bug in nicsel. The call had no effect.
     */
    NICSEL_ERR_INTERNAL = 7,
};
#ifndef __cplusplus
typedef int32_t nicsel_status;
#endif // __cplusplus

/**
 * A kind of fabric.
 */
enum nicsel_kind
#ifdef __cplusplus
  : int32_t
#endif // __cplusplus
 {
    /**
     * Not known. Such a port serves only where no other hardware does.
     */
    NICSEL_KIND_UNKNOWN = 0,
    /**
     * InfiniBand.
     */
    NICSEL_KIND_INFINIBAND = 1,
    /**
     * RDMA over Converged Ethernet.
     */
    NICSEL_KIND_ROCE = 2,
    /**
     * iWARP.
     */
    NICSEL_KIND_IWARP = 3,
    /**
     * AWS Elastic Fabric Adapter.
     */
    NICSEL_KIND_EFA = 4,
    /**
     * Omni-Path.
     */
    NICSEL_KIND_OMNIPATH = 5,
    /**
     * HPE Slingshot.
     */
    NICSEL_KIND_SLINGSHOT = 6,
    /**
     * Cisco usNIC.
     */
    NICSEL_KIND_USNIC = 7,
    /**
     * An interface without RDMA, as libfabric's tcp provider uses.
     */
    NICSEL_KIND_ETHERNET = 8,
};
#ifndef __cplusplus
typedef int32_t nicsel_kind;
#endif // __cplusplus

/**
 * What a NIC shares with the rank's GPU, or else with its CPUs.
 */
enum nicsel_locality
#ifdef __cplusplus
  : int32_t
#endif // __cplusplus
 {
    /**
     * The rank is unbound, or the place of one of the two is not known.
     */
    NICSEL_LOCALITY_UNKNOWN = 0,
    /**
     * A PCIe switch.
     */
    NICSEL_LOCALITY_SWITCH = 1,
    /**
     * A PCIe host bridge.
     */
    NICSEL_LOCALITY_HOST_BRIDGE = 2,
    /**
     * A NUMA node.
     */
    NICSEL_LOCALITY_NUMA_NODE = 3,
    /**
     * A socket.
     */
    NICSEL_LOCALITY_SOCKET = 4,
    /**
     * Nothing but the node.
     */
    NICSEL_LOCALITY_REMOTE = 5,
};
#ifndef __cplusplus
typedef int32_t nicsel_locality;
#endif // __cplusplus

/**
 * How much a line of the log matters.
 */
enum nicsel_log_level
#ifdef __cplusplus
  : int32_t
#endif // __cplusplus
 {
    /**
     * Something that may stop or slow the job.
     */
    NICSEL_LOG_WARNING = 1,
    /**
     * Part of the explanation.
     */
    NICSEL_LOG_INFO = 2,
};
#ifndef __cplusplus
typedef int32_t nicsel_log_level;
#endif // __cplusplus

/**
 * How two rails reach each other.
 */
enum nicsel_path
#ifdef __cplusplus
  : int32_t
#endif // __cplusplus
 {
    /**
     * Nothing that is known stands against it. Such pairs are given only where there are no others.
     */
    NICSEL_PATH_ASSUMED = 0,
    /**
     * They are in one subnet, or in one plane of the "planes" setting.
     */
    NICSEL_PATH_DIRECT = 1,
    /**
     * Each has a route to the other.
     */
    NICSEL_PATH_ROUTED = 2,
};
#ifndef __cplusplus
typedef int32_t nicsel_path;
#endif // __cplusplus

/**
 * What a failed completion calls for. Later releases may add values: treat those as
 * NICSEL_FAULT_UNKNOWN.
 */
enum nicsel_fault
#ifdef __cplusplus
  : int32_t
#endif // __cplusplus
 {
    /**
     * The operation succeeded.
     */
    NICSEL_FAULT_NONE = 0,
    /**
     * An unknown code, or a NULL argument. It is safest to treat it as fatal.
     */
    NICSEL_FAULT_UNKNOWN = 1,
    /**
     * A receive ended without a message, as for a damaged packet. Post its buffer again.
     */
    NICSEL_FAULT_REPOST = 2,
    /**
     * Nothing was delivered and the endpoint is sound. Make progress, then post the operation again.
     */
    NICSEL_FAULT_RETRY = 3,
    /**
     * The operation was cancelled or flushed. Its buffer is the caller's again.
     */
    NICSEL_FAULT_CANCELLED = 4,
    /**
     * The message did not fit the receive. Fail that request (MPI_ERR_TRUNCATE) and go on.
     */
    NICSEL_FAULT_TRUNCATED = 5,
    /**
     * The connection to one peer is broken. Fail its operations, or connect again.
     */
    NICSEL_FAULT_PEER_LOST = 6,
    /**
     * This process's request, registration or limits are at fault. Posting it again will not help,
     * and a verbs queue pair has stopped.
     */
    NICSEL_FAULT_LOCAL = 7,
    /**
     * The device, the queue or the data cannot be trusted. Stop using the endpoint.
     */
    NICSEL_FAULT_FATAL = 8,
    /**
     * Not a failure: an FI_PEEK found no message.
     */
    NICSEL_FAULT_NO_MATCH = 9,
    /**
     * Not a failure: under FI_SOURCE_ERR, a message arrived from the unknown address in `err_data`.
     */
    NICSEL_FAULT_NEW_SENDER = 10,
};
#ifndef __cplusplus
typedef int32_t nicsel_fault;
#endif // __cplusplus

/**
 * Settings, from which contexts are made. Only one thread at a time may change it.
 */
typedef struct nicsel_config nicsel_config;

/**
 * A machine that has been read, and the settings to judge it by. It holds no device or file open;
 * it reads GPUs and whole GID tables when a request first needs them.
 * Calls on one context may overlap, and a child of fork() may go on using it.
 */
typedef struct nicsel_context nicsel_context;

/**
 * A rank's NICs, and a verdict on every other port. It never changes, so any thread may read it.
 */
typedef struct nicsel_selection nicsel_selection;

/**
 * What the caller knows about a rank. Zero it first: what stays zero or NULL comes from the settings,
 * the launcher's variables and the main thread's affinity. All ranks of a node must set the same fields.
 */
typedef struct nicsel_request {
    /**
     * Set to `sizeof(nicsel_request)`.
     */
    uint32_t struct_size;
    /**
     * NICSEL_REQUEST_* bits, for the fields of which 0 is a value.
     */
    uint32_t flags;
    /**
     * The rank's position among the job's ranks on this node, from 0.
     */
    uint32_t local_rank;
    /**
     * How many of the job's ranks are on this node, this one included. It needs `local_rank`.
     */
    uint32_t local_size;
    /**
     * Its position among the local ranks on its socket.
     */
    uint32_t package_rank;
    /**
     * Its position among the ranks that share its GPU. Only the ompi-ofi policy uses it.
     */
    uint32_t accelerator_rank;
    /**
     * How many NICs it wants, NICSEL_RAILS_ALL or NICSEL_RAILS_SHARE. The default is the policy's: 1 under auto.
     */
    uint32_t rails;
    /**
     * Must be zero.
     */
    uint32_t reserved;
    /**
     * Its CPUs by the operating system's numbers: a list such as "0-3,64-67", or "unbound". Since 1.1 also
     * a mask as hwloc or taskset takes it, such as "0x0000000f", and either after PMIx's "hwloc:".
     */
    const char *cpus;
    /**
     * Its GPU: a PCI address, a UUID, "none", or an index in PCI order, which is not a CUDA or HIP
     * ordinal. A GPU counts for more than CPUs. With NULL, nicsel looks at which GPUs are visible.
     */
    const char *gpu;
    /**
     * The `cpus` of all `local_size` ranks, by local rank; a NULL entry is unbound. With this or
     * `peer_gpus` the balance is always the best, and the rank's own entries replace `cpus` and `gpu`.
     * A rank that has a GPU needs `peer_gpus` for that; without, it decides by its GPU alone.
     */
    const char *const *peer_cpus;
    /**
     * The `gpu` of all `local_size` ranks, by local rank; a NULL entry has none.
     */
    const char *const *peer_gpus;
    /**
     * An IP address or GID that it must reach: only ports in that subnet serve, if there are any.
     */
    const char *destination;
} nicsel_request;

/**
 * A port to use, and how. It belongs to its selection, and later releases may add fields at its end.
 */
typedef struct nicsel_nic {
    /**
     * The size of this struct in the running library.
     */
    uint32_t struct_size;
    /**
     * The port's number.
     */
    uint32_t port;
    /**
     * The device's name.
     */
    const char *device;
    /**
     * From nicsel_select_ibv_device(), the entry of the caller's list, valid while that is; else NULL.
     */
    struct ibv_device *ibv_device;
    /**
     * From nicsel_select_fi_info(), the node of the caller's list, valid while that is; else NULL.
     */
    struct fi_info *fi_info;
    /**
     * The source GID index; -1 if the fabric has no GIDs, or no table was there to choose from.
     */
    int32_t gid_index;
    /**
     * 1 or 2; 0 if unknown or not RoCE.
     */
    uint32_t roce_version;
    /**
     * The GID at `gid_index`, as in `union ibv_gid`; zeros if unknown.
     */
    uint8_t gid[16];
    /**
     * The index of the partition key.
     */
    uint32_t pkey_index;
    /**
     * How many LIDs to use, from the port's base LID. Only the ompi-openib policy gives more than 1.
     */
    uint32_t lid_count;
    /**
     * Its fabric.
     */
    nicsel_kind kind;
    /**
     * How near it is to the rank.
     */
    nicsel_locality locality;
    /**
     * Its NUMA node; -1 if unknown.
     */
    int32_t numa_node;
    /**
     * Its nominal rate in megabits a second, over all members of a bond; 0 if unknown.
     */
    uint32_t bandwidth_mbps;
    /**
     * Its active MTU; 0 unless "probe" is set.
     */
    uint32_t mtu_bytes;
    /**
     * Zero.
     */
    uint32_t reserved;
    /**
     * Its PCI address, such as "0000:3b:00.0"; "" if it has none.
     */
    const char *pci_address;
    /**
     * The network interface of the GID, or else of the port; "" if it has none.
     */
    const char *netdev;
    /**
     * What it is and why it was chosen, in a sentence.
     */
    const char *detail;
    /**
     * Its plane, from 0; -1 if unknown. Ports of different planes do not reach each other. Since 1.1.
     */
    int32_t plane;
    /**
     * Its place in the rank's order of preference, from 0 for the NIC to send on first. Since 1.1.
     */
    uint32_t preference;
    /**
     * Its position among the node's rails, which is the same for every rank of the node. Since 1.1.
     */
    uint32_t node_index;
    /**
     * The local rank that it is for; -1 if unknown. Since 1.1.
     */
    int32_t local_rank;
    /**
     * The partition key at `pkey_index`, with its membership bit; 0 if unknown, or on Ethernet. Since 1.2.
     */
    uint32_t pkey;
} nicsel_nic;

/**
 * Why a port was not chosen. It belongs to its selection, and later releases may add fields at its end.
 */
typedef struct nicsel_verdict {
    /**
     * The size of this struct in the running library.
     */
    uint32_t struct_size;
    /**
     * The port's number; 0 for an entry of the caller's list that is no known port.
     */
    uint32_t port;
    /**
     * The device's name, or the entry's domain.
     */
    const char *device;
    /**
     * A code that never changes, such as "port_down".
     */
    const char *reason;
    /**
     * Why in a sentence, with the remedy.
     */
    const char *detail;
} nicsel_verdict;

/**
 * Something that did not stop the choice, but may stop or slow the job. It belongs to its selection,
 * and later releases may add fields at its end.
 */
typedef struct nicsel_warning {
    /**
     * The size of this struct in the running library.
     */
    uint32_t struct_size;
    /**
     * Zero.
     */
    uint32_t reserved;
    /**
     * A code that never changes, such as "several_subnets".
     */
    const char *code;
    /**
     * A sentence, with the remedy.
     */
    const char *detail;
} nicsel_warning;

/**
 * A change to make to a rank's environment. It belongs to its selection, and later releases may add fields
 * at its end.
 */
typedef struct nicsel_variable {
    /**
     * The size of this struct in the running library.
     */
    uint32_t struct_size;
    /**
     * Zero.
     */
    uint32_t reserved;
    /**
     * Its name, such as "UCX_NET_DEVICES".
     */
    const char *name;
    /**
     * What to set it to, over any value that it has; NULL to unset it.
     */
    const char *value;
} nicsel_variable;

/**
 * What was found out about the rank. It belongs to its selection, and later releases may add fields at its end.
 */
typedef struct nicsel_rank {
    /**
     * The size of this struct in the running library.
     */
    uint32_t struct_size;
    /**
     * Its position among the job's ranks on this node; -1 if unknown.
     */
    int32_t local_rank;
    /**
     * How many of those there are; -1 if unknown.
     */
    int32_t local_size;
    /**
     * Its GPU's index in PCI order; -1 if it has none that is known.
     */
    int32_t gpu_index;
    /**
     * That GPU's PCI address; "" if it has none.
     */
    const char *gpu_pci_address;
    /**
     * Its CPUs, such as "0-3,64-67"; "" if it is unbound.
     */
    const char *cpus;
    /**
     * The launcher that gave its local rank, such as "Slurm"; "" if none did.
     */
    const char *launcher;
    /**
     * How each of these was learnt, a line each.
     */
    const char *detail;
} nicsel_rank;

/**
 * Receives one line, without a newline, valid during the call. It is called on the selecting thread,
 * with no lock held, and must return normally.
 */
typedef void (*nicsel_log_fn)(void *user, nicsel_log_level level, const char *line);

/**
 * A setting, as for nicsel_config_set(). An array of them ends with a NULL name. This struct never grows. Since 1.2.
 */
typedef struct nicsel_setting {
    /**
     * Such as "exclude" or "btl_openib_if_include".
     */
    const char *name;
    /**
     * NULL leaves it unset.
     */
    const char *value;
} nicsel_setting;

/**
 * An entry of a GID table. This struct will never grow.
 */
typedef struct nicsel_gid_info {
    /**
     * As in `union ibv_gid`. All zeros is an empty slot.
     */
    uint8_t gid[16];
    /**
     * Its slot.
     */
    uint32_t index;
    /**
     * 1 or 2; 0 if unknown or not RoCE.
     */
    uint32_t roce_version;
    /**
     * Its network interface, or NULL.
     */
    const char *netdev;
} nicsel_gid_info;

/**
 * A port that the caller has discovered. Zero it first: zero and NULL mean unknown, which excludes nothing.
 */
typedef struct nicsel_port_info {
    /**
     * Set to `sizeof(nicsel_port_info)`.
     */
    uint32_t struct_size;
    /**
     * NICSEL_PORT_* bits.
     */
    uint32_t flags;
    /**
     * The device's name. Required.
     */
    const char *device;
    /**
     * Its PCI address, such as "0000:3b:00.0". Without one, its place is sought by `device` or `netdev`.
     */
    const char *pci_address;
    /**
     * The port's network interface.
     */
    const char *netdev;
    /**
     * Its GID table; NULL if unknown. Not NULL with a `gid_count` of 0, the table is empty.
     */
    const struct nicsel_gid_info *gids;
    /**
     * The length of `gids`.
     */
    uint32_t gid_count;
    /**
     * The port's number; 0 stands for 1.
     */
    uint32_t port;
    /**
     * A nicsel_kind.
     */
    int32_t kind;
    /**
     * An `enum ibv_port_state`.
     */
    uint32_t state;
    /**
     * Its rate in megabits a second.
     */
    uint32_t bandwidth_mbps;
    /**
     * Its NUMA node, where that is not the one that the machine's description gives.
     */
    uint32_t numa_node;
} nicsel_port_info;

/**
 * Two rails that can talk. This struct never grows.
 */
typedef struct nicsel_pair {
    /**
     * This rank's end, as an index for nicsel_selection_nic().
     */
    uint32_t rail;
    /**
     * The peer's end, as an index into its selection.
     */
    uint32_t peer_rail;
    /**
     * The nominal rate of the slower end in megabits a second; 0 if neither is known.
     */
    uint32_t bandwidth_mbps;
    /**
     * How they reach each other.
     */
    nicsel_path path;
} nicsel_pair;

/**
 * How one libfabric endpoint wants its message buffers laid out. Plain data: copy and share it freely.
 *
 * A buffer is `payload_offset` bytes for the provider, then the payload, in both directions and on
 * every version. nicsel_send_prepare() and its siblings apply the other fields. RMA and atomics
 * take no prefix.
 */
typedef struct nicsel_prefix {
    /**
     * Set to `sizeof(nicsel_prefix)` before nicsel_prefix_init().
     */
    uint32_t struct_size;
    /**
     * Written as zero.
     */
    uint32_t reserved;
    /**
     * From the start of a buffer to its payload. Zero where no prefix is in use.
     */
    size_t payload_offset;
    /**
     * From the start of a buffer to the pointer that a send or an inject takes.
     */
    size_t send_offset;
    /**
     * What the length of a send or an inject counts besides the payload.
     */
    size_t send_overhead;
    /**
     * From the start of a buffer to the pointer that a receive takes.
     */
    size_t recv_offset;
    /**
     * What the length of a receive counts besides the room for the payload.
     */
    size_t recv_overhead;
    /**
     * What the `len` of a receive completion counts besides the payload.
     */
    size_t completion_overhead;
    /**
     * The largest payload of a send. Adding `payload_offset` to it cannot overflow.
     */
    size_t max_payload;
    /**
     * The largest payload of an inject.
     */
    size_t max_inject_payload;
} nicsel_prefix;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * One sentence on why this thread's latest unsuccessful call did not return NICSEL_OK.
 *
 * @return Never NULL; empty if no call has failed. Valid until this thread's next failure.
 */
const char *nicsel_last_error(void);

/**
 * The running library's release, such as "1.0.0". The string is static.
 */
const char *nicsel_version(void);

/**
 * Choose a rank's NICs. Equal inputs give equal answers in every process, so ranks need not talk.
 *
 * @param context        NULL to read the variables and this machine for this call alone.
 * @param request        NULL to leave all to the launcher and the affinity. Read during the call only.
 * @param[out] selection Set with NICSEL_OK and with NICSEL_NO_NIC. Release with nicsel_selection_free().
 * @return NICSEL_OK with at least one NIC, NICSEL_NO_NIC with none, or an error.
 */
nicsel_status nicsel_select(const struct nicsel_context *context,
                            const struct nicsel_request *request,
                            struct nicsel_selection **selection);

/**
 * The same, among the devices of the caller's list. Each NIC's `ibv_device` is an entry of it.
 *
 * @param list From ibv_get_device_list(), or any such array that ends in NULL. It is not changed.
 */
nicsel_status nicsel_select_ibv_device(const struct nicsel_context *context,
                                       const struct nicsel_request *request,
                                       struct ibv_device *const *list,
                                       struct nicsel_selection **selection);

/**
 * The same, among the entries of a libfabric list. Only entries of the head's type compete; the head
 * is the first entry that "provider-include" and "provider-exclude" allow.
 *
 * @param list           From fi_getinfo(), or the tail of such a list. It is not changed.
 * @param fi_version     The result of fi_version(). A major version above 2 is NICSEL_ERR_UNSUPPORTED.
 * @param[out] entry     With NICSEL_OK the node of `list` whose `preference` is 0, and otherwise NULL.
 * @param[out] selection NULL, or as for nicsel_select(). Each NIC's `fi_info` is a node of `list`.
 */
nicsel_status nicsel_select_fi_info(const struct nicsel_context *context,
                                    const struct nicsel_request *request,
                                    struct fi_info *list,
                                    uint32_t fi_version,
                                    struct fi_info **entry,
                                    struct nicsel_selection **selection);

/**
 * Choose for every local rank at once, on the machine as last read. Each gets what nicsel_select() would
 * give it on a new context, with the same `peer_cpus` and `peer_gpus`. Since 1.1.
 *
 * @param request        Needs `local_size`. Only `peer_cpus` and `peer_gpus` tell where the ranks are.
 * @param[out] selection As for nicsel_select(). It has the NICs of local rank 0, then those of rank 1 and
 *                       so on, each with its `local_rank`, and verdicts on the ports that are no rails.
 */
nicsel_status nicsel_select_all(const struct nicsel_context *context,
                                const struct nicsel_request *request,
                                struct nicsel_selection **selection);

/**
 * Work out the variables of `nicsel env`, which steer UCX, libfabric and NCCL in a rank that does not link
 * nicsel. The selection has the NICs that the variables give the rank, best first. No variable is set: read
 * them with nicsel_selection_variable(), also after NICSEL_NO_NIC, and apply all of them. A variable that the
 * user has set is left alone. Since 1.1.
 */
nicsel_status nicsel_steer(const struct nicsel_context *context,
                           const struct nicsel_request *request,
                           struct nicsel_selection **selection);

/**
 * How many NICs the rank was given; 0 for NULL.
 */
size_t nicsel_selection_nic_count(const struct nicsel_selection *selection);

/**
 * The rank's rail number `index`, from 0. NULL past the last, or for a NULL selection.
 */
const struct nicsel_nic *nicsel_selection_nic(const struct nicsel_selection *selection, size_t index);

/**
 * The verdict on one of the ports that were not chosen. NULL past the last, or for a NULL selection.
 */
const struct nicsel_verdict *nicsel_selection_verdict(const struct nicsel_selection *selection, size_t index);

/**
 * Look up one port. Since 1.2.
 *
 * @param[out] verdict NULL, or set to why the port was not chosen. That is NULL for a chosen or an unknown port.
 * @return The NIC if the rank was given that port, and otherwise NULL.
 */
const struct nicsel_nic *nicsel_selection_find(const struct nicsel_selection *selection,
                                               const char *device,
                                               uint32_t port,
                                               const struct nicsel_verdict **verdict);

/**
 * One of the warnings. NULL past the last, or for a NULL selection.
 */
const struct nicsel_warning *nicsel_selection_warning(const struct nicsel_selection *selection, size_t index);

/**
 * One of the changes that nicsel_steer() asks for. NULL past the last, or for a NULL selection. Since 1.1.
 */
const struct nicsel_variable *nicsel_selection_variable(const struct nicsel_selection *selection,
                                                        size_t index);

/**
 * The rank that the NICs were chosen for. NULL for a NULL selection. Since 1.1.
 */
const struct nicsel_rank *nicsel_selection_rank(const struct nicsel_selection *selection);

/**
 * The NICs, the verdicts and what is known of the rank, as lines. It belongs to the selection; "" for NULL.
 */
const char *nicsel_selection_explanation(const struct nicsel_selection *selection);

/**
 * One rank's selection as `nicsel select --json` prints it, for a binding in another language. It belongs to the
 * selection; "null" for NULL, and for the selection of a whole node. Since 1.2.
 */
const char *nicsel_selection_json(const struct nicsel_selection *selection);

/**
 * Release a selection, or NULL, and all that was read from it.
 */
void nicsel_selection_free(struct nicsel_selection *selection);

/**
 * Make a config with nothing set. What is not set comes from the NICSEL_* variables, then from the
 * site's file, then from nicsel_config_set_default().
 *
 * @param[out] config Release with nicsel_config_free().
 */
nicsel_status nicsel_config_new(struct nicsel_config **config);

/**
 * Set one setting, overriding its variable.
 *
 * @param name  A flag of the command line without its dashes: "include", "exclude", "policy",
 *              "spread", "rails", "gid-index", "pkey", "probe", "from", "local-rank" and so on. Or an
 *              upstream setting that a policy honours, such as "UCX_NET_DEVICES".
 * @param value As on the command line. "" means the default, whatever the variable says. Since 1.2, NULL
 *              leaves the setting unset.
 * @return NICSEL_OK, or NICSEL_ERR_SETTING for an unknown name or a malformed value, in which case
 *         the earlier value holds. An upstream setting is checked by nicsel_context_new().
 */
nicsel_status nicsel_config_set(struct nicsel_config *config, const char *name, const char *value);

/**
 * Like nicsel_config_set(), for a value that counts only where neither a variable nor the site's file
 * gives one. Since 1.1.
 */
nicsel_status nicsel_config_set_default(struct nicsel_config *config, const char *name, const char *value);

/**
 * Shut out settings that are not the caller's, so that no mistake in them can change its answer. The
 * variables of launchers, GPU runtimes and other libraries are still read. Since 1.1.
 *
 * @param what NICSEL_IGNORE_* bits. They replace those of an earlier call.
 */
nicsel_status nicsel_config_ignore(struct nicsel_config *config, uint32_t what);

/**
 * Read every variable from `environment` instead of this process's, as a launcher must for a rank that
 * it is about to start. Affinity and device nodes are still this process's. Since 1.1.
 *
 * @param environment NAME=value strings and then NULL, as in `environ`. Copied. NULL undoes this.
 */
nicsel_status nicsel_config_set_environment(struct nicsel_config *config, char *const *environment);

/**
 * Describe the machine by text instead of reading sysfs: hwloc XML, NCCL XML or a capture.
 *
 * As with "from", a rank is then unbound unless its request gives its CPUs. Port states are those of
 * the text: "probe" opens nothing and a refresh finds no change. The text is copied, and is parsed by
 * nicsel_context_new().
 *
 * @param length In bytes. It may count a final NUL, as hwloc_topology_export_xmlbuffer() does.
 */
nicsel_status nicsel_config_set_topology(struct nicsel_config *config, const char *text, size_t length);

/**
 * Send each selection's warnings and explanation to `callback`, instead of leaving it to NICSEL_LOG
 * whether they go to standard error. NULL undoes this.
 *
 * @param user Passed to `callback`. It must stay valid while a context made from `config` is used.
 */
nicsel_status nicsel_config_set_log(struct nicsel_config *config, nicsel_log_fn callback, void *user);

/**
 * Release a config, or NULL. Contexts made from it stay valid.
 */
void nicsel_config_free(struct nicsel_config *config);

/**
 * Read the variables and the machine. No device is opened unless "probe" is set.
 *
 * @param config       NULL for the defaults. Read during the call only.
 * @param[out] context Release with nicsel_context_free().
 * @return NICSEL_OK, also on a machine without RDMA; NICSEL_ERR_SETTING; NICSEL_ERR_SOURCE; or
 *         NICSEL_ERR_UNSUPPORTED if "probe" is set and cannot be done.
 */
nicsel_status nicsel_context_new(const struct nicsel_config *config, struct nicsel_context **context);

/**
 * Make a context in one call, for a transport that must not be lost over a user's slip: a malformed NICSEL_* variable
 * or site file is ignored, and each selection has a warning for it. Since 1.2.
 *
 * @param policy       The policy, unless the user or the site names another. NULL for "auto".
 * @param settings     NULL, or the caller's own settings, which win over the variables.
 * @param log, user    As for nicsel_config_set_log().
 * @param[out] context Release with nicsel_context_free().
 * @return As for nicsel_context_new().
 */
nicsel_status nicsel_context_open(const char *policy,
                                  const struct nicsel_setting *settings,
                                  nicsel_log_fn log,
                                  void *user,
                                  struct nicsel_context **context);

/**
 * Judge the machine that `base` has read under further settings, without reading it again. The source stays that of
 * `base`, and no failure that was reported to `base` carries over. Since 1.2.
 *
 * @param settings     NULL, or settings that win over those of `base`.
 * @param[out] context Release with nicsel_context_free(), before or after `base`.
 */
nicsel_status nicsel_context_derive(const struct nicsel_context *base,
                                    const struct nicsel_setting *settings,
                                    struct nicsel_context **context);

/**
 * Read the machine again, as after a port event or a failed completion, and then select again.
 *
 * Ranks whose port has died get another on the same fabric, spread evenly. Every other rank gets
 * what it had, and when the port returns so does the first plan. Selections already made stay valid.
 * After an error the context is unchanged.
 */
nicsel_status nicsel_context_refresh(struct nicsel_context *context);

/**
 * Release a context, or NULL, once no call is using it. Its selections stay valid.
 */
void nicsel_context_free(struct nicsel_context *context);

/**
 * Describe a port by hand. Once any is added, only added ports are chosen from; CPUs, GPUs and the
 * PCI tree still come from sysfs, "from" or nicsel_config_set_topology(). A refresh does not
 * change added ports. nicsel_context_new() refuses one that is added twice.
 *
 * @param port Copied. Of several ports of one device, the first gives the device's place.
 */
nicsel_status nicsel_config_add_port(struct nicsel_config *config, const struct nicsel_port_info *port);

/**
 * Write the record of a rank's rails, to be sent to its peers as any address is. It is the same on every
 * architecture, and takes 16 bytes and some tens for each rail. Since 1.1.
 *
 * @param context     The one that made `selection`, or NULL if that was NULL.
 * @param selection   One rank's, of at most 255 NICs. One with none has a record too.
 * @param[out] record Room for `capacity` bytes. NULL with a capacity of 0 asks only for the size.
 * @param[out] size   The record's length, set with NICSEL_OK and NICSEL_ERR_LENGTH.
 * @return NICSEL_OK; NICSEL_ERR_LENGTH if `record` is too short, and then it is not written; or an error.
 */
nicsel_status nicsel_record_export(const struct nicsel_context *context,
                                   const struct nicsel_selection *selection,
                                   void *record,
                                   size_t capacity,
                                   size_t *size);

/**
 * Find which of this rank's rails to connect to which of a peer's: as many pairs as there can be with no
 * rail in two, and of those lists the fastest, best pair first. The peer gets the same list with the
 * ends exchanged, so when a pair fails, both go on to the next. Pairs that either record has as failed
 * are left out, unless no other is left. It reads nothing but its arguments, and
 * keeps no memory. Since 1.1.
 *
 * @param ours, theirs Records from nicsel_record_export(). Padding after either is ignored.
 * @param[out] pairs   Room for `capacity` pairs. There are no more than this rank has NICs.
 * @param[out] count   How many were written: the best `capacity` of them.
 * @return NICSEL_OK; NICSEL_NO_NIC if no two rails can talk, and nicsel_last_error() says why;
 *         NICSEL_ERR_ARGUMENT for a cut or garbled record; NICSEL_ERR_UNSUPPORTED for a newer one.
 */
nicsel_status nicsel_record_pair(const void *ours,
                                 size_t ours_size,
                                 const void *theirs,
                                 size_t theirs_size,
                                 struct nicsel_pair *pairs,
                                 size_t capacity,
                                 size_t *count);

/**
 * Give the result of fi_cq_readerr() one meaning on every version of libfabric.
 *
 * @param result  What fi_cq_readerr() returned.
 * @return 1 if an entry was read, 0 if none was waiting, or else the negative error code unchanged.
 * Threads: any. It allocates nothing and takes no lock.
 */
ptrdiff_t nicsel_readerr_normalize(ptrdiff_t result);

/**
 * Classify an entry from fi_cq_readerr().
 *
 * @param provider   The endpoint's `fabric_attr->prov_name`, which gives `prov_errno` its meaning.
 * @param entry      Of any API version: only `flags`, `err` and `prov_errno` are read.
 * @param[out] cause NULL, or always set to a static sentence with the likely cause.
 * @return The class; NICSEL_FAULT_UNKNOWN if `provider` or `entry` is NULL.
 * Threads: any. It allocates nothing and takes no lock.
 */
nicsel_fault nicsel_cq_error_classify(const char *provider,
                                      const struct fi_cq_err_entry *entry,
                                      const char **cause);

/**
 * Classify the status of a verbs work completion.
 *
 * @param status     An `enum ibv_wc_status`.
 * @param[out] cause NULL, or always set to a static sentence with the likely cause.
 * @return The class. Never one that invites posting again: a failure stops a connected queue pair.
 * Threads: any. It allocates nothing and takes no lock.
 */
nicsel_fault nicsel_wc_status_classify(int status, const char **cause);

/**
 * Tell the context that a port would not open. While the port rests, selections give the rank the next port, and
 * NICSEL_NO_NIC once none is left. Since 1.2.
 *
 * @param selection One rank's, which `context` made.
 * @param rail      An index for nicsel_selection_nic().
 */
nicsel_status nicsel_report_unopened(struct nicsel_context *context,
                                     const struct nicsel_selection *selection,
                                     size_t rail);

/**
 * Tell the context that an operation on a pair has failed, or with NICSEL_FAULT_NONE that the pair works.
 *
 * A pair that fails rests. If a port fails with three nodes, the port rests. A flushed operation and a mistake of the
 * caller's count against nothing, so every failed completion may be reported. It reads no file. Since 1.2.
 *
 * @param pair   From nicsel_record_pair(), with the record of `selection` and `theirs`.
 * @param fault  A nicsel_fault.
 * @param cause  NULL, or the sentence that came with `fault`. It tells a peer that refused from one that is silent.
 * @return NICSEL_OK, or NICSEL_ERR_ARGUMENT for an unknown rail or class or a bad record, and then nothing changes.
 */
nicsel_status nicsel_report_pair(struct nicsel_context *context,
                                 const struct nicsel_selection *selection,
                                 const void *theirs,
                                 size_t theirs_size,
                                 const struct nicsel_pair *pair,
                                 int fault,
                                 const char *cause);

/**
 * Like nicsel_record_export(), for one peer. The record also says which pairs have failed between the two, so that
 * nicsel_record_pair() gives both ends the same working pairs, whichever of them reported. Since 1.2.
 *
 * @param theirs Any earlier record of that peer.
 */
nicsel_status nicsel_record_export_for(const struct nicsel_context *context,
                                       const struct nicsel_selection *selection,
                                       const void *theirs,
                                       size_t theirs_size,
                                       void *record,
                                       size_t capacity,
                                       size_t *size);

/**
 * Read the machine again, as nicsel_context_refresh() does, and say whether the rank's own ports, GIDs or indexes have
 * changed. A port that the rank has lost rests, so a flapping link is not taken back each time it returns. Since 1.2.
 *
 * @param selection    One rank's, which `context` made. It stays valid.
 * @param[out] changed NULL if nothing has changed. Otherwise the answer to the same request now, which may have no NIC:
 *                     export its record, and release it with nicsel_selection_free().
 */
nicsel_status nicsel_selection_refresh(struct nicsel_context *context,
                                       const struct nicsel_selection *selection,
                                       struct nicsel_selection **changed);

/**
 * Choose the API version to pass to fi_getinfo(): the compiled one, raised to 1.1, but never newer
 * than the running library.
 *
 * @param compiled_version  `FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION)`, or the newest API that
 *                          the caller is written for.
 * @param fi_version        The result of fi_version().
 * @param[out] api_version  Written on success only.
 * @return NICSEL_OK, or NICSEL_ERR_ARGUMENT for NULL or a version before 1.0.
 * Threads: any.
 */
nicsel_status nicsel_fi_version_choose(uint32_t compiled_version, uint32_t fi_version, uint32_t *api_version);

/**
 * Work out an endpoint's buffer layout, once. It also serves endpoints that use no prefix.
 *
 * @param info        The entry from fi_getinfo() that the endpoint is opened with. Read during the
 *                    call only.
 * @param fi_version  The result of fi_version(), not the API version that was requested.
 * @param[out] prefix Set `struct_size` first. Written on success only; there is nothing to free.
 * @return NICSEL_OK; NICSEL_ERR_ARGUMENT for a NULL argument, attribute or provider name, sizes that
 *         contradict each other, or a version before 1.0; NICSEL_ERR_UNSUPPORTED for a major version
 *         of libfabric that is newer than this library knows, and for a reliable endpoint of efa
 *         that has a prefix: do not offer FI_MSG_PREFIX in its hints.
 * Threads: any.
 */
nicsel_status nicsel_prefix_init(const struct fi_info *info,
                                 uint32_t fi_version,
                                 struct nicsel_prefix *prefix);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* NICSEL_H */

#ifndef NICSEL_INLINE_H
#define NICSEL_INLINE_H

/*
 * Per-message arithmetic. In each function `prefix` comes from nicsel_prefix_init(), and `buffer` is
 * the start of `prefix->payload_offset` bytes of room followed by the payload. `out` is written on
 * success only. To stay as cheap as the bare sums they check lengths alone: no pointer may be NULL,
 * and nicsel_last_error() is not set. Threads: any.
 */

/**
 * A pointer into the caller's buffer, and a length in bytes.
 */
typedef struct nicsel_span {
    void *start;
    size_t length;
} nicsel_span;

/**
 * The pointer and length that send `payload_length` bytes, with fi_send() or fi_tsend().
 *
 * @return NICSEL_OK, or NICSEL_ERR_LENGTH above `prefix->max_payload`.
 */
static inline nicsel_status nicsel_send_prepare(const nicsel_prefix *prefix, void *buffer,
                                                size_t payload_length, nicsel_span *out) {
    if (payload_length > prefix->max_payload) return NICSEL_ERR_LENGTH;
    out->start = (char *)buffer + prefix->send_offset;
    out->length = payload_length + prefix->send_overhead;
    return NICSEL_OK;
}

/**
 * The pointer and length that send `payload_length` bytes, with fi_inject() or fi_tinject().
 *
 * @return NICSEL_OK, or NICSEL_ERR_LENGTH above `prefix->max_inject_payload`.
 */
static inline nicsel_status nicsel_inject_prepare(const nicsel_prefix *prefix, void *buffer,
                                                  size_t payload_length, nicsel_span *out) {
    if (payload_length > prefix->max_inject_payload) return NICSEL_ERR_LENGTH;
    out->start = (char *)buffer + prefix->send_offset;
    out->length = payload_length + prefix->send_overhead;
    return NICSEL_OK;
}

/**
 * The pointer and length that receive up to `payload_capacity` bytes, with fi_recv() or fi_trecv().
 *
 * @return NICSEL_OK, or NICSEL_ERR_LENGTH if the length would overflow.
 */
static inline nicsel_status nicsel_recv_prepare(const nicsel_prefix *prefix, void *buffer,
                                                size_t payload_capacity, nicsel_span *out) {
    size_t length = payload_capacity + prefix->recv_overhead;
    if (length < payload_capacity) return NICSEL_ERR_LENGTH;
    out->start = (char *)buffer + prefix->recv_offset;
    out->length = length;
    return NICSEL_OK;
}

/**
 * The payload in `buffer`, after a receive that completed with `completion_length` as its `len`.
 *
 * @return NICSEL_OK, or NICSEL_ERR_LENGTH if the completion is shorter than the prefix. That is a
 *         provider's own packet and holds no message: post the buffer again.
 */
static inline nicsel_status nicsel_payload_locate(const nicsel_prefix *prefix, void *buffer,
                                                  size_t completion_length, nicsel_span *out) {
    if (completion_length < prefix->completion_overhead) return NICSEL_ERR_LENGTH;
    out->start = (char *)buffer + prefix->payload_offset;
    out->length = completion_length - prefix->completion_overhead;
    return NICSEL_OK;
}

#endif  /* NICSEL_INLINE_H */
