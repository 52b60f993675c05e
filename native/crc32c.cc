// The CRC instruction takes three cycles and can start each cycle, so three lanes are checked side by side.
#ifdef __x86_64__
#include <nmmintrin.h>
#include <string.h>

#include "calls.h"

#define WITH_CRC_INSTRUCTION __attribute__((target("sse4.2")))

namespace {

constexpr size_t kLaneBytes = 1024;

// What a lane of zeros makes of each byte of a CRC. A CRC is linear, so lanes that began at zero can be joined by it.
uint32_t after_lane[4][256];

uint64_t WordAt(const uint8_t* bytes) {
  uint64_t word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

uint64_t AfterLane(uint64_t crc) {
  return after_lane[0][crc & 255] ^ after_lane[1][crc >> 8 & 255] ^ after_lane[2][crc >> 16 & 255] ^
         after_lane[3][crc >> 24 & 255];
}

WITH_CRC_INSTRUCTION void FillTable() {
  for (int place = 0; place < 4; place++) {
    for (uint64_t byte = 0; byte < 256; byte++) {
      uint64_t crc = byte << 8 * place;
      for (size_t at = 0; at < kLaneBytes; at += 8) crc = _mm_crc32_u64(crc, 0);
      after_lane[place][byte] = static_cast<uint32_t>(crc);
    }
  }
}

WITH_CRC_INSTRUCTION uint32_t Compute(const uint8_t* bytes, size_t length) {
  uint64_t crc = 0xffffffff;
  for (; length >= 3 * kLaneBytes; bytes += 3 * kLaneBytes, length -= 3 * kLaneBytes) {
    uint64_t second = 0;
    uint64_t third = 0;
    for (size_t at = 0; at < kLaneBytes; at += 8) {
      crc = _mm_crc32_u64(crc, WordAt(bytes + at));
      second = _mm_crc32_u64(second, WordAt(bytes + kLaneBytes + at));
      third = _mm_crc32_u64(third, WordAt(bytes + 2 * kLaneBytes + at));
    }
    crc = AfterLane(AfterLane(crc) ^ second) ^ third;
  }
  for (; length >= 8; bytes += 8, length -= 8) crc = _mm_crc32_u64(crc, WordAt(bytes));
  for (; length > 0; bytes++, length--) crc = _mm_crc32_u8(static_cast<uint32_t>(crc), *bytes);
  return ~static_cast<uint32_t>(crc);
}

}  // namespace

bool PrepareCrc32c() {
  // Once, even if several threads load the addon.
  static const bool is_ready = __builtin_cpu_supports("sse4.2") && (FillTable(), true);
  return is_ready;
}

int64_t Crc32c(const uint8_t* bytes, size_t length, const int64_t*) { return Compute(bytes, length); }
#endif
