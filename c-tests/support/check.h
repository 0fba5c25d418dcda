/* Assertions for the C tests, which also build as C++. A failure ends the program. */
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FAIL(...) \
    (fprintf(stderr, "%s:%d: ", __FILE__, __LINE__), fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), exit(1))

#define CHECK(condition) ((condition) ? (void)0 : FAIL("false: %s", #condition))

#define CHECK_INT(actual, expected) \
    do { \
        long long got = (long long)(actual), want = (long long)(expected); \
        if (got != want) FAIL("%s is %lld, not %lld", #actual, got, want); \
    } while (0)

#define CHECK_STR(actual, expected) \
    do { \
        const char *got = (actual), *want = (expected); \
        if (!got || strcmp(got, want)) FAIL("%s is \"%s\", not \"%s\"", #actual, got ? got : "(null)", want); \
    } while (0)

#define CHECK_CONTAINS(text, part) \
    do { \
        const char *got = (text), *want = (part); \
        if (!got || !strstr(got, want)) FAIL("no \"%s\" in \"%s\"", want, got ? got : "(null)"); \
    } while (0)

#endif
