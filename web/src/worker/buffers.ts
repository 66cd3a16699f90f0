export const bufferSize = 2 << 20;

const maxSpare = 16;

/** The worker's large buffers. They are used again, because the collector lets gigabytes of them pile up. */
export class Buffers {
  /** The most bytes that were in use at once. */
  peak = 0;
  #used = 0;
  readonly #spare: ArrayBuffer[] = [];

  take(size: number): ArrayBuffer {
    const buffer = (size === bufferSize && this.#spare.pop()) || new ArrayBuffer(size);
    this.count(size);
    return buffer;
  }

  give(buffer: ArrayBuffer): void {
    this.count(-buffer.byteLength);
    if (buffer.byteLength === bufferSize && this.#spare.length < maxSpare) this.#spare.push(buffer);
  }

  /** Accounts for bytes that come from elsewhere, or that will not come back. */
  count(bytes: number): void {
    this.#used += bytes;
    this.peak = Math.max(this.peak, this.#used);
  }
}
