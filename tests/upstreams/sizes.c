/* sizes STEP: each rank passes checked messages to the next: of every STEPth size up to two MTUs, and then of doubling
 * sizes. If all arrive intact, rank 0 prints "COUNT sizes intact".
 */
#include <mpi.h>

#include "check.h"
#include "payload.h"

enum { TWO_MTUS = 3100, LARGEST = 1 << 19 };

int main(int argc, char **argv) {
    static char out[LARGEST], in[LARGEST];
    int rank, ranks, count = 0, step = atoi(argv[1]);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;

    for (int size = 0; size <= LARGEST; size += size < TWO_MTUS ? step : size, count++) {
        payload_fill(out, size, size + rank);
        MPI_Sendrecv(out, size, MPI_BYTE, next, 0, in, size, MPI_BYTE, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(payload_matches(in, size, size + previous));
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) printf("%d sizes intact\n", count);
    fflush(stdout);
    return MPI_Finalize();
}
