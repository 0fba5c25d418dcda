/* Payloads in which a shift, a loss or another message's bytes all show. */
#ifndef PAYLOAD_H
#define PAYLOAD_H

#include <stddef.h>

static inline unsigned char payload_byte(size_t index, unsigned seed) { return (index * 7 + seed) % 251 + 1; }

static inline void payload_fill(void *payload, size_t length, unsigned seed) {
    for (size_t i = 0; i < length; i++) ((unsigned char *)payload)[i] = payload_byte(i, seed);
}

static inline int payload_matches(const void *payload, size_t length, unsigned seed) {
    for (size_t i = 0; i < length; i++)
        if (((const unsigned char *)payload)[i] != payload_byte(i, seed)) return 0;
    return 1;
}

#endif
