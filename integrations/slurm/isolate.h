/* Runs a function in a child process, so that its crash or its hang is not the caller's. */
#ifndef ISOLATE_H
#define ISOLATE_H

#include <stddef.h>

typedef void isolated_fn(const void *input, void *output);

/* `work` gets `size` zeroed bytes, which are copied to `output` if it returns within `seconds`. The result is NULL
 * then, and otherwise says what went wrong. */
const char *isolate(isolated_fn *work, const void *input, void *output, size_t size, int seconds);

#endif
