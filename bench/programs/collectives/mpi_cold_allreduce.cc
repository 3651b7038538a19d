// Usage, under mpirun with two ranks:
//   mpi_cold_allreduce intervals BYTES COUNT MILLISECONDS   as ColdAllreduce.java
//   mpi_cold_allreduce sweep BYTES...                       as `braid allreduce`; prints "BYTES OUT_OF_PLACE IN_PLACE",
//                                                           in microseconds a call
#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "noise.h"

static void sum(const void *in, float *out, int count) {
  MPI_Allreduce(in, out, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

static void intervals(int rank, int count, int interval_count, double interval_s) {
  std::vector<float> data(count);
  Noise noise(data);
  std::vector<long> calls(interval_count);
  std::vector<double> seconds(interval_count);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  double last = start;
  for (int interval = 0; interval < interval_count; interval++) {
    do {
      noise.before_sum();
      data.front() = rank == 0 && MPI_Wtime() - start >= (interval + 1) * interval_s;
      data.back() = rank + 1;
      sum(MPI_IN_PLACE, data.data(), count);
      if (data.back() != 3) {
        std::fprintf(stderr, "1 + 2 came out as %g\n", data.back());
        MPI_Abort(MPI_COMM_WORLD, 1);
      }
      calls[interval]++;
    } while (data.front() == 0);
    seconds[interval] = MPI_Wtime() - last;
    last += seconds[interval];
  }
  for (int i = 0; rank == 0 && i < interval_count; i++) std::printf("%ld %.0f\n", calls[i], seconds[i] * 1e9);
}

// The slowest rank's time for one call.
static double seconds_per_call(const void *in, float *out, int count, int calls) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int i = 0; i < calls; i++) sum(in, out, count);
  double seconds = (MPI_Wtime() - start) / calls;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

// Five untimed calls, and then as many as take 50 ms.
static double microseconds(const void *in, float *out, int count) {
  const double calls = std::clamp(0.05 / seconds_per_call(in, out, count, 5), 5.0, 5000.0);
  return 1e6 * seconds_per_call(in, out, count, static_cast<int>(calls));
}

static void sweep(int rank, const std::vector<int> &counts) {
  std::vector<float> in(*std::max_element(counts.begin(), counts.end())), out(in.size());
  // The first calls connect.
  microseconds(in.data(), out.data(), counts.front());
  for (const int count : counts) {
    const double out_of_place = microseconds(in.data(), out.data(), count);
    const double in_place = microseconds(MPI_IN_PLACE, out.data(), count);
    if (rank == 0) std::printf("%zu %.3f %.3f\n", count * sizeof(float), out_of_place, in_place);
  }
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (std::string(argv[1]) == "sweep") {
    std::vector<int> counts;
    for (int i = 2; i < argc; i++) counts.push_back(std::atoi(argv[i]) / sizeof(float));
    sweep(rank, counts);
  } else {
    intervals(rank, std::atoi(argv[2]) / sizeof(float), std::atoi(argv[3]), std::atof(argv[4]) / 1000);
  }
  MPI_Finalize();
  return 0;
}
