/* A checked 256 KiB allreduce. Each rank then prints its CPUs and the RDMA devices on
 * which it owns queue pairs, as the kernel reports them (`rdma resource show qp`).
 * Needs: ompi-c
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
enum { N = 65536 };
static int in[N], sum[N];

int main(int argc, char **argv) {
    int rank, size, bad = 0;
    char command[400], devices[2048] = "";
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < N; i++) in[i] = rank + i;
    MPI_Allreduce(in, sum, N, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < N; i++) bad |= sum[i] != size * i + size * (size - 1) / 2;
    snprintf(command, sizeof command,
             "awk '/^Cpus_allowed_list/ {printf \"cpus %%s, QPs:\", $2}' /proc/%d/status; rdma resource show qp |"
             "sed -n 's|^link \\([^/]*\\).* type \\([A-Z]*\\) .* pid %d .*| \\1:\\2|p' | sort -u | tr -d '\\n'",
             getpid(), getpid());
    FILE *p = popen(command, "r");
    if (!p || !fgets(devices, sizeof devices, p)) strcpy(devices, "?");
    if (p) pclose(p);
    printf("rank %d/%d %s, %s\n", rank, size, bad ? "WRONG" : "ok", devices);
    MPI_Finalize();
    return bad;
}
