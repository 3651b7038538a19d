// Usage, under mpirun: mpi_warm_allreduce SECONDS BYTES...
#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include "warm_allreduce.h"

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int status = measure(rank, argc - 1, argv + 1, [](float *data, size_t count) -> Call {
    return [=] { MPI_Allreduce(MPI_IN_PLACE, data, static_cast<int>(count), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD); };
  });
  MPI_Finalize();
  return status;
}
