// Times a float32 sum of noise in place on two ranks, in the same way as WarmAllreduce.java.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

#include "noise.h"

using Call = std::function<void()>;

// Gives the call that sums `count` floats at `data`.
using Prepare = std::function<Call(float *data, size_t count)>;

// The arguments are SECONDS, then sizes in bytes. Rank 0 prints "BYTES SECONDS_PER_CALL" for each size.
inline int measure(int rank, int argc, char **argv, const Prepare &prepare) {
  const double seconds = std::atof(argv[0]);
  float agreed = 0;
  const Call agree = prepare(&agreed, 1);
  // Rank 0's time for some calls, known to both ranks, so that they make the same decisions.
  const auto timed = [&](const Call &call, Noise &noise, long calls) {
    const auto start = std::chrono::steady_clock::now();
    for (long i = 0; i < calls; i++) {
      noise.before_sum();
      call();
    }
    agreed = rank == 0 ? std::chrono::duration<float>(std::chrono::steady_clock::now() - start).count() : 0;
    agree();
    return static_cast<double>(agreed);
  };

  for (int argument = 1; argument < argc; argument++) {
    std::vector<float> data(std::atol(argv[argument]) / sizeof(float));
    const Call call = prepare(data.data(), data.size());
    for (size_t i = 0; i < data.size(); i++) data[i] = i % 1000 + rank;
    call();
    for (size_t i = 0; i < data.size(); i++) {
      if (data[i] != 2 * (i % 1000) + 1) {
        std::fprintf(stderr, "element %zu of %zu is wrong\n", i, data.size());
        return 1;
      }
    }
    Noise noise(data);
    long calls = 1;
    double last = timed(call, noise, calls);
    for (double warmed = last; warmed < seconds; warmed += last) {
      calls *= last < seconds / 8 ? 2 : 1;
      last = timed(call, noise, calls);
    }
    calls = std::max(2L, static_cast<long>(calls * seconds / last));
    const double each = timed(call, noise, calls) / calls;
    if (rank == 0) std::printf("%s %.9f\n", argv[argument], each);
  }
  return 0;
}
