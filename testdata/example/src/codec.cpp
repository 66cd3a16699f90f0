#include "codec.h"

namespace codec {
namespace {

constexpr size_t kShortestMatch = 4;
constexpr int kHashBits = 12;

inline uint32_t crc_byte(uint32_t crc, uint8_t byte) {
  crc ^= byte;
  for (int bit = 0; bit < 8; bit++)
    crc = (crc >> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  return crc;
}

inline uint32_t hash4(const uint8_t *p) {
  uint32_t word;
  __builtin_memcpy(&word, p, sizeof word);
  return word * 2654435761u >> (32 - kHashBits);
}

inline size_t match_length(const uint8_t *old, const uint8_t *p, const uint8_t *end) {
  size_t n = 0;
  while (p + n < end && old[n] == p[n])
    n++;
  return n;
}

inline uint8_t *put_varint(uint8_t *out, size_t value) {
  for (; value >= 0x80; value >>= 7)
    *out++ = value | 0x80;
  *out++ = value;
  return out;
}

[[gnu::noinline]] uint8_t *emit(uint8_t *out, const uint8_t *from, const uint8_t *to, size_t distance, size_t length) {
  out = put_varint(out, to - from);
  while (from < to)
    *out++ = *from++;
  return put_varint(put_varint(out, distance), length);
}

} // namespace

uint32_t checksum(const uint8_t *data, size_t size) {
  uint32_t crc = ~0u;
  for (size_t i = 0; i < size; i++)
    crc = crc_byte(crc, data[i]);
  return ~crc;
}

size_t compress(const uint8_t *data, size_t size, uint8_t *out) {
  uint32_t seen[1 << kHashBits] = {};
  const uint8_t *end = data + size, *literals = data;
  uint8_t *next = out;
  for (const uint8_t *p = data; p + kShortestMatch <= end;) {
    uint32_t &last = seen[hash4(p)];
    const uint8_t *old = data + last;
    last = p - data;
    size_t length = old < p ? match_length(old, p, end) : 0;
    if (length < kShortestMatch) {
      p++;
      continue;
    }
    next = emit(next, literals, p, p - old, length);
    literals = p += length;
  }
  return emit(next, literals, end, 0, 0) - out;
}

} // namespace codec
