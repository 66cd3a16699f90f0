import { type Buffers, bufferSize } from './buffers';

/** A file outside the Go heap, written in order. Every piece but the last holds bufferSize bytes. */
export class ScratchFile {
  readonly #buffers: Buffers;
  #pieces: Uint8Array<ArrayBuffer>[] = [];
  #size = 0;

  constructor(buffers: Buffers) {
    this.#buffers = buffers;
  }

  /** Makes a file of a buffer that another worker sent, without copying it. */
  static adopt(buffers: Buffers, bytes: Uint8Array<ArrayBuffer>): ScratchFile {
    const file = new ScratchFile(buffers);
    for (; file.#size < bytes.length; file.#size += bufferSize) {
      file.#pieces.push(bytes.subarray(file.#size, file.#size + bufferSize));
    }
    file.#size = bytes.length;
    buffers.count(bytes.length);
    return file;
  }

  get size(): number {
    return this.#size;
  }

  /** Throws a RangeError if the browser has no more memory. */
  write(data: Uint8Array): void {
    for (let done = 0; done < data.length; ) {
      const start = this.#size % bufferSize;
      const part = data.subarray(done, done + bufferSize - start);
      this.#reserve(Math.floor(this.#size / bufferSize), start + part.length).set(part, start);
      done += part.length;
      this.#size += part.length;
    }
  }

  /** The first piece grows by doubling, since an archive may hold thousands of small members. */
  #reserve(index: number, size: number): Uint8Array {
    const old = this.#pieces[index];
    if (old && old.length >= size) return old;
    const capacity = index > 0 ? bufferSize : Math.min(bufferSize, Math.max(size, 2 * (old?.length ?? 0)));
    const piece = new Uint8Array(this.#buffers.take(capacity));
    if (old) {
      piece.set(old);
      this.#buffers.give(old.buffer);
    }
    this.#pieces[index] = piece;
    return piece;
  }

  read(offset: number, into: Uint8Array): void {
    for (let done = 0; done < into.length; ) {
      const start = (offset + done) % bufferSize;
      const part = this.#pieces[Math.floor((offset + done) / bufferSize)]?.subarray(start, start + into.length - done);
      if (!part?.length) throw new Error('a read past the end of a scratch file');
      into.set(part, done);
      done += part.length;
    }
  }

  close(): void {
    for (const buffer of new Set(this.#pieces.map((piece) => piece.buffer))) this.#buffers.give(buffer);
    this.#pieces = [];
  }
}
