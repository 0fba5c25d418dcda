/* SPDX-License-Identifier: MIT */
/*
 * For a host that has to start where nicsel is not installed. Include this, and link -ldl in place of -lnicsel:
 *
 *     void *library = nicsel_dl_open();
 *     if (library) status = NICSEL_DL(library, nicsel_select)(NULL, NULL, &selection);
 */
#ifndef NICSEL_DL_H
#define NICSEL_DL_H

#include <dlfcn.h>
#include <nicsel.h>

/* A function of nicsel.h, with its own type. Look it up once if it is called often. */
#define NICSEL_DL(library, function) (__extension__(__typeof__(&function)) dlsym(library, #function))

/* NULL if there is no nicsel, or only one that is older than this header. The library is never unloaded. */
static inline void *nicsel_dl_open(void) {
    void *library = dlopen("libnicsel.so.1", RTLD_LAZY | RTLD_LOCAL);
    return library && dlsym(library, "nicsel_context_open") ? library : NULL;
}

#endif /* NICSEL_DL_H */
