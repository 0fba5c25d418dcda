/* traffic SECONDS LEFT PATTERN...: moves data from the first LEFT ranks, which are on one node, to those on the other.
 *
 *   streams  each of those ranks sends to a rank of the other node, 2 MiB in all
 *   one      rank 0 alone sends 1 MiB
 *   bcast    MPI_Bcast of 1 MiB from rank 0
 *
 * For each pattern rank 0 prints "traffic PATTERN MBIT/S KIB KIB KIB KIB": the payload's rate, and what nic0 to nic3 of its
 * node have sent. Before that it prints "init SECONDS", the time of its MPI_Init.
 * A rank ends itself after SECONDS, so that none outlives a job that hangs.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { KIB = 1 << 10, MIB = 1 << 20, MESSAGE = 256 * KIB, NICS = 4, MOST_PENDING = 64, FINALIZE_SECONDS = 2 };

static int rank, size, left, pending;
static MPI_Request requests[MOST_PENDING];
static char out[2 * MIB], in[2 * MIB];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

/* Sleeps between polls, as spinning starves the other guests. */
static void wait_for_all(void) {
    for (int done = 0, polls = 1; !done; polls++) {
        MPI_Testall(pending, requests, &done, MPI_STATUSES_IGNORE);
        if (!done && polls % 4 == 0) nanosleep(&(struct timespec){0, 15000000}, NULL);
    }
    pending = 0;
}

static void barrier(void) {
    MPI_Ibarrier(MPI_COMM_WORLD, &requests[pending++]);
    wait_for_all();
}

/* Each of the first `senders` ranks sends `bytes` to the rank `shift` places past its twin. */
static void stream(int senders, int bytes, int shift) {
    int received = 0;
    for (int sender = 0; sender < senders; sender++) {
        int receiver = left + (sender + shift) % (size - left);
        for (int sent = 0; sent < bytes; sent += MESSAGE) {
            int length = bytes - sent < MESSAGE ? bytes - sent : MESSAGE;
            if (rank == sender) MPI_Isend(out, length, MPI_BYTE, receiver, 0, MPI_COMM_WORLD, &requests[pending++]);
            if (rank != receiver) continue;
            MPI_Irecv(in + received, length, MPI_BYTE, sender, 0, MPI_COMM_WORLD, &requests[pending++]);
            received += length;
        }
    }
    wait_for_all();
    if (memcmp(in, out, received)) abort();
    memset(in, 0, received);
}

static void broadcast(int bytes) {
    MPI_Bcast(rank ? in : out, bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (rank && memcmp(in, out, bytes)) abort();
    memset(in, 0, bytes);
}

/* Returns the bytes of payload. */
static int move(const char *pattern) {
    if (!strcmp(pattern, "streams")) {
        stream(left, 2 * MIB / left, 0);
        return 2 * MIB;
    }
    if (!strcmp(pattern, "one")) stream(1, MIB, 0);
    else if (!strcmp(pattern, "bcast")) broadcast(MIB);
    else abort();
    return MIB;
}

static long sent_by(int nic) {
    char path[64];
    long bytes;
    snprintf(path, sizeof path, "/sys/class/net/nic%d/statistics/tx_bytes", nic);
    FILE *file = fopen(path, "r");
    if (!file || fscanf(file, "%ld", &bytes) != 1) abort();
    fclose(file);
    return bytes;
}

static void measure(const char *pattern) {
    long before[NICS];
    for (int nic = 0; nic < NICS; nic++) before[nic] = rank ? 0 : sent_by(nic);
    barrier();
    double start = now();
    int bytes = move(pattern);
    barrier();
    /* Rank 0 may have left the first barrier late. */
    double own = now() - start, longest;
    MPI_Ireduce(&own, &longest, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD, &requests[pending++]);
    wait_for_all();
    if (rank) return;
    printf("traffic %s %.1f", pattern, bytes * 8e-6 / longest);
    for (int nic = 0; nic < NICS; nic++) printf(" %ld", (sent_by(nic) - before[nic]) / KIB);
    printf("\n");
    fflush(stdout);
}

int main(int argc, char **argv) {
    if (argc < 3) abort();
    alarm(atoi(argv[1]));
    left = atoi(argv[2]);
    memset(out, 7, sizeof out);
    double start = now();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (!rank) printf("init %.2f\n", now() - start);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    /* Every rank connects to every rank of the other node, and sets up what large messages need. */
    for (int shift = 1; shift < size - left; shift++) stream(left, KIB, shift);
    stream(left, 128 * KIB, 0);
    broadcast(KIB);
    for (int i = 3; i < argc; i++) measure(argv[i]);
    barrier();

    /* On Soft-RoCE this sometimes hangs or crashes, with or without nicsel. */
    alarm(FINALIZE_SECONDS);
    MPI_Finalize();
    return 0;
}
