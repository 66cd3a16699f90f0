const blobSize = 4 << 20;

/**
 * Gathers an export as Blobs, which the browser may move to disk, so that none is held whole in memory.
 * Making a Blob waits for the browser's process, which is why the core's thread does not do it.
 */
export class Output {
  readonly #blobs: Blob[] = [];
  #parts: Uint8Array<ArrayBuffer>[] = [];
  #length = 0;

  write(bytes: Uint8Array<ArrayBuffer>): void {
    this.#parts.push(bytes);
    this.#length += bytes.length;
    if (this.#length < blobSize) return;
    this.#blobs.push(new Blob(this.#parts));
    this.#parts = [];
    this.#length = 0;
  }

  finish(type: string): Blob {
    return new Blob([...this.#blobs, ...this.#parts], { type });
  }
}
