/* SPDX-License-Identifier: MIT */
/* Made by cbindgen from src/capi: edit that, then run `make header`. */

#ifndef NICSEL_H
#define NICSEL_H

#include <stddef.h>
#include <stdint.h>

struct fi_cq_err_entry;
struct fi_info;
struct ibv_device;

/**
 * What a failed completion calls for. Later releases may add values: treat those as
 * NICSEL_FAULT_UNKNOWN.
 */
typedef enum nicsel_fault {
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
} nicsel_fault;

/**
 * The result of a call. After any status but NICSEL_OK, nicsel_last_error() names the cause.
 */
typedef enum nicsel_status {
    /**
     * The call did what was asked.
     */
    NICSEL_OK = 0,
    /**
     * Not a fault: no port is usable. The selection is still returned, and holds the verdicts.
     */
    NICSEL_NO_NIC = 1,
    /**
     * A NULL pointer, a short `struct_size`, or an unknown flag or enum value.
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
     * A length is too short for the message prefix, or would overflow.
     */
    NICSEL_ERR_LENGTH = 6,
    /**
     * A bug in nicsel. The call had no effect.
     */
    NICSEL_ERR_INTERNAL = 7,
} nicsel_status;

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
enum nicsel_fault nicsel_cq_error_classify(const char *provider,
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
enum nicsel_fault nicsel_wc_status_classify(int status, const char **cause);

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
enum nicsel_status nicsel_fi_version_choose(uint32_t compiled_version,
                                            uint32_t fi_version,
                                            uint32_t *api_version);

/**
 * Work out an endpoint's buffer layout, once. It also serves endpoints that use no prefix.
 *
 * @param info        The entry from fi_getinfo() that the endpoint is opened with. Read during the
 *                    call only.
 * @param fi_version  The result of fi_version(), not the API version that was requested.
 * @param[out] prefix Set `struct_size` first. Written on success only; there is nothing to free.
 * @return NICSEL_OK; NICSEL_ERR_ARGUMENT for a NULL argument, attribute or provider name, sizes that
 *         contradict each other, or a version before 1.0; NICSEL_ERR_UNSUPPORTED for a major version
 *         of libfabric that is newer than this library knows.
 * Threads: any.
 */
enum nicsel_status nicsel_prefix_init(const struct fi_info *info,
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
