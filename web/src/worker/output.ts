const blobSize = 4 << 20;

/** Gathers an export as Blobs, which the browser may move to disk, so that none is held whole in this worker. */
export class Output {
  readonly #blobs: Blob[] = [];
  #buffer?: Uint8Array<ArrayBuffer>;
  #length = 0;

  write(data: Uint8Array): void {
    this.#buffer ??= new Uint8Array(blobSize);
    for (let done = 0; done < data.length; ) {
      const part = data.subarray(done, done + blobSize - this.#length);
      this.#buffer.set(part, this.#length);
      done += part.length;
      this.#length += part.length;
      if (this.#length === blobSize) this.#flush();
    }
  }

  finish(): Blob[] {
    this.#flush();
    return this.#blobs;
  }

  #flush(): void {
    if (this.#buffer && this.#length > 0) this.#blobs.push(new Blob([this.#buffer.subarray(0, this.#length)]));
    this.#length = 0;
  }
}
