/* all_to_all SECONDS: checked all-to-alls, of 4 bytes and of 128 KiB. If every rank got the right data,
 * rank 0 prints a line for each, "rank RANK HOST CPUS DEVICES": the CPUs that it may run on, and the
 * devices on which the kernel lists its connected queue pairs, both as digits, or "-" for none.
 * A rank ends itself after SECONDS, so that none outlives a job that hangs.
 */
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LARGE = 32768, MOST_RANKS = 8, CPUS = 4, DEVICES = 4, FINALIZE_SECONDS = 3 };

struct report {
    char host[16], cpus[CPUS + 1], devices[DEVICES + 1];
};

static void exchange(int rank, int size, int count) {
    static int out[MOST_RANKS * LARGE], in[MOST_RANKS * LARGE];
    for (int i = 0; i < size * count; i++) out[i] = rank * size * count + i;
    MPI_Alltoall(out, count, MPI_INT, in, count, MPI_INT, MPI_COMM_WORLD);
    for (int i = 0; i < size * count; i++) {
        if (in[i] == (i / count * size + rank) * count + i % count) continue;
        fprintf(stderr, "rank %d got wrong data from rank %d\n", rank, i / count);
        abort();
    }
}

static void find_cpus(char *digits) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed)) abort();
    for (int cpu = 0; cpu < CPUS; cpu++)
        if (CPU_ISSET(cpu, &allowed)) *digits++ = '0' + cpu;
}

static void find_devices(char *digits) {
    char line[512];
    int used[DEVICES] = {0}, device;
    unsetenv("LD_PRELOAD");
    snprintf(line, sizeof line, "exec rdma resource show qp type RC state RTS pid %d", getpid());
    FILE *pairs = popen(line, "r");
    while (pairs && fgets(line, sizeof line, pairs))
        if (sscanf(line, "link rxe%d", &device) == 1 && device < DEVICES) used[device] = 1;
    if (!pairs || pclose(pairs)) abort();
    for (device = 0; device < DEVICES; device++)
        if (used[device]) *digits++ = '0' + device;
}

int main(int argc, char **argv) {
    int rank, size;
    struct report own = {.devices = "-"}, all[MOST_RANKS];
    if (argc != 2) abort();
    alarm(atoi(argv[1]));
    gethostname(own.host, sizeof own.host - 1);
    find_cpus(own.cpus);

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size > MOST_RANKS) abort();
    exchange(rank, size, 1);
    exchange(rank, size, LARGE);

    find_devices(own.devices);
    MPI_Gather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, 0, MPI_COMM_WORLD);
    for (int i = 0; rank == 0 && i < size; i++)
        printf("rank %d %s %s %s\n", i, all[i].host, all[i].cpus, all[i].devices);
    fflush(stdout);
    MPI_Barrier(MPI_COMM_WORLD);

    /* On Soft-RoCE this sometimes hangs or crashes, with or without nicsel. */
    alarm(FINALIZE_SECONDS);
    MPI_Finalize();
    return 0;
}
