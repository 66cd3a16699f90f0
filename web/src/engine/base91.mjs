// How the page carries its core: 13 bits in two characters. Base64 would make the page 330 kB larger, and pass its limit.

/** Printable ASCII without the space and without what JSON or a script element would need escaped. */
const digits = Array.from({ length: 94 }, (_, i) => 33 + i).filter(
  (code) => !'"<\\'.includes(String.fromCharCode(code)),
);

/**
 * @param {Uint8Array} bytes
 * @returns {string} a last lone digit holds up to six bits, so that no padding can pass for a byte
 */
export function encodeBase91(bytes) {
  /** @type {number[]} */
  const values = [];
  let [held, bits] = [0, 0];
  for (const byte of bytes) {
    held |= byte << bits;
    bits += 8;
    if (bits < 13) continue;
    values.push((held & 0x1fff) % 91, Math.floor((held & 0x1fff) / 91));
    held >>= 13;
    bits -= 13;
  }
  if (bits > 0) values.push(held % 91);
  if (bits > 6) values.push(Math.floor(held / 91));
  return new TextDecoder().decode(Uint8Array.from(values, (value) => digits[value] ?? 0));
}

/**
 * @param {string} text
 * @returns {Uint8Array<ArrayBuffer>}
 */
export function decodeBase91(text) {
  const values = new Uint8Array(128);
  for (const [value, code] of digits.entries()) values[code] = value;
  const codes = new TextEncoder().encode(text);
  const bytes = new Uint8Array(((codes.length >> 1) * 13 + (codes.length & 1) * 6) >> 3);
  for (let from = 0, to = 0, held = 0, bits = 0; from < codes.length; from += 2) {
    held |= ((values[codes[from] ?? 0] ?? 0) + 91 * (values[codes[from + 1] ?? 0] ?? 0)) << bits;
    for (bits += 13; bits >= 8 && to < bytes.length; bits -= 8, held >>= 8) bytes[to++] = held;
  }
  return bytes;
}
