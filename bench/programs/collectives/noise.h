// Keeps floats that two ranks sum in place from becoming compressible, with the same work as Noise.java.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <random>
#include <vector>

class Noise {
 public:
  // Fills `data`.
  explicit Noise(std::vector<float> &data) : data_(data) {
    std::mt19937 random(1);
    for (float &each : data) {
      const uint32_t exponent = 1 + random() % (254 - kSpareExponents);
      const uint32_t bits = (random() & 0x807fffff) | exponent << 23;
      std::memcpy(&each, &bits, sizeof bits);
    }
    original_ = data;
  }

  void before_sum() {
    if (sums_++ == kSpareExponents) {
      std::copy(original_.begin(), original_.end(), data_.begin());
      sums_ = 1;
    }
  }

 private:
  static constexpr int kSpareExponents = 32;
  std::vector<float> &data_;
  std::vector<float> original_;
  int sums_ = 0;
};
