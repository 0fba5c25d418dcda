/* A checked 256 KiB allreduce. Rank 0 then prints a line per rank, "RANK NODE DEVICES": the NUMA node
 * of the one CPU that it is bound to, or "-", and the devices on which the kernel lists its queue pairs.
 * Needs: ompi-c
 */
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { N = 65536, MOST_RANKS = 64 };
static int in[N], sum[N];

struct rank {
    int pid, node;
    char devices[256];
};

static int bound_node(void) {
    cpu_set_t allowed;
    unsigned cpu, node;
    if (sched_getaffinity(0, sizeof allowed, &allowed) || getcpu(&cpu, &node)) abort();
    return CPU_COUNT(&allowed) == 1 ? (int)node : -1;
}

static void add_devices(struct rank *ranks, int size) {
    char line[512], device[64];
    FILE *pairs = popen("rdma resource show qp | sort", "r");
    while (pairs && fgets(line, sizeof line, pairs)) {
        const char *owner = strstr(line, " pid ");
        if (!owner || sscanf(line, "link %63[^/]", device) != 1) continue;
        for (struct rank *rank = ranks; rank < ranks + size; rank++) {
            size_t used = strlen(rank->devices);
            if (rank->pid == atoi(owner + 5) && !strstr(rank->devices, device))
                snprintf(rank->devices + used, sizeof rank->devices - used, "%s%s", used ? "," : "", device);
        }
    }
    if (!pairs || pclose(pairs)) abort();
}

int main(int argc, char **argv) {
    int rank, size, wrong = 0;
    static struct rank ranks[MOST_RANKS];
    struct rank own = {getpid(), bound_node(), ""};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size > MOST_RANKS) abort();

    for (int i = 0; i < N; i++) in[i] = rank + i;
    MPI_Allreduce(in, sum, N, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < N; i++) wrong |= sum[i] != size * i + size * (size - 1) / 2;
    if (wrong) fprintf(stderr, "rank %d: the sum is wrong\n", rank);

    MPI_Gather(&own, sizeof own, MPI_BYTE, ranks, sizeof own, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        add_devices(ranks, size);
        for (int i = 0; i < size; i++)
            printf("%d %c %s\n", i, ranks[i].node < 0 ? '-' : '0' + ranks[i].node, ranks[i].devices);
    }
    /* MPI_Finalize waits for rank 0, so the others still have their queue pairs above. */
    MPI_Finalize();
    return wrong;
}
