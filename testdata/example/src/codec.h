// libcodec: checksums and compression for logmill's segments.
#pragma once

#include <cstddef>
#include <cstdint>

namespace codec {

uint32_t checksum(const uint8_t *data, size_t size);

// Writes at most 2 * size + 16 bytes, and returns how many.
size_t compress(const uint8_t *data, size_t size, uint8_t *out);

} // namespace codec
