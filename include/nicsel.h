/* SPDX-License-Identifier: MIT */
/* Made by cbindgen from src/capi: edit that, then run `make header`. */

#ifndef NICSEL_H
#define NICSEL_H

#include <stddef.h>
#include <stdint.h>

struct fi_cq_err_entry;
struct fi_info;
struct ibv_device;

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

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* NICSEL_H */
