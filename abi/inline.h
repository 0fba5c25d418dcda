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
