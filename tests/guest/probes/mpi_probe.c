// SPDX-License-Identifier: MIT
// Rank 0 sends a number to rank 1 and gets it back, so rank 0 is the one that connects.
// MPI's default error handler ends the job on any failure.
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv)
{
    int rank = 0;
    int number = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Send(&(int){42}, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(&number, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        printf("returned: %d\n", number);
    } else {
        MPI_Recv(&number, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(&number, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
