/* start LIBRARY LIBRARY COMMAND...: the median time to run COMMAND under each as LD_PRELOAD, in turns. */
#include <spawn.h>
#include <sys/wait.h>
#include <time.h>

#include "check.h"

enum { RUNS = 2001 };

static double run_us(const char *library, char **command) {
    char preload[4096], *variables[] = {preload, NULL};
    struct timespec start, end;
    pid_t child;
    int status;
    snprintf(preload, sizeof preload, "LD_PRELOAD=%s", library);
    clock_gettime(CLOCK_MONOTONIC, &start);
    CHECK(!posix_spawn(&child, command[0], NULL, NULL, command, variables) && waitpid(child, &status, 0) == child && !status);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (end.tv_sec - start.tv_sec) * 1e6 + (end.tv_nsec - start.tv_nsec) / 1e3;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
    static double times[2][RUNS];
    CHECK(argc > 3);
    for (int run = 0; run < 2 * RUNS; run++) times[run % 2][run / 2] = run_us(argv[1 + run % 2], argv + 3);
    for (int side = 0; side < 2; side++) qsort(times[side], RUNS, sizeof(double), ascending);
    double shim = times[0][RUNS / 2], empty = times[1][RUNS / 2];
    printf("%s: shim %.0f us, empty library %.0f us: %.2fx (target 1.2x)\n", argv[3], shim, empty, shim / empty);
    return 0;
}
