import type { Buffers } from './buffers';

declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

/** A round trip to the browser's process takes as long as reading this much. */
const smallFile = 256 << 10;
/** As in wasm/files.go. */
const keptFile = 8 << 20;
const batchBytes = 4 << 20;
const batchFiles = 256;
const cacheBytes = 32 << 20;

interface Batch {
  ids: number[];
  bytes: number;
}

/**
 * The dropped files, for reads at an offset. Each read is a round trip, so a file is read whole and kept once its reads
 * have cost as much as that would. For a small one that is at once, together with the small files that follow it.
 */
export class Files {
  readonly #buffers: Buffers;
  readonly #blobs = new Map<number, Blob>();
  /** The small files that nobody has read yet. */
  readonly #unread = new Set<number>();
  /** What each file's reads have cost, in bytes, since it was last read whole. */
  readonly #spent = new Map<number, number>();
  readonly #cached = new Map<number, Uint8Array>();
  readonly #batches: Batch[] = [];
  #cachedBytes = 0;

  constructor(buffers: Buffers) {
    this.#buffers = buffers;
  }

  /** Ids count up in the order in which the files will be looked at. */
  add(id: number, blob: Blob): void {
    this.#blobs.set(id, blob);
    if (blob.size <= smallFile) this.#unread.add(id);
  }

  blob(id: number): Blob {
    const blob = this.#blobs.get(id);
    if (!blob) throw new Error(`file ${id} was never shared`);
    return blob;
  }

  /** Throws if the file has changed on disk. */
  read(id: number, offset: number, into: Uint8Array): void {
    const blob = this.blob(id);
    const end = offset + into.length;
    const spent = (this.#spent.get(id) ?? 0) + smallFile + into.length;
    if (this.#cached.has(id) || blob.size <= Math.min(spent, keptFile)) {
      this.#spent.delete(id);
      into.set(this.#whole(id).subarray(offset, end));
    } else {
      this.#spent.set(id, spent);
      into.set(readSync(blob.slice(offset, end)));
    }
  }

  #whole(id: number): Uint8Array {
    if (!this.#cached.has(id)) {
      try {
        this.#fetch(this.#withFollowers(id));
      } catch {
        this.#fetch([id]); // one bad file fails its whole batch
      }
    }
    return this.#cached.get(id) as Uint8Array;
  }

  #withFollowers(id: number): number[] {
    const ids = [id];
    if (!this.#unread.delete(id)) return ids;
    for (let next = id + 1, bytes = 0; next < id + batchFiles && bytes < batchBytes; next++) {
      if (!this.#unread.delete(next)) continue;
      ids.push(next);
      bytes += this.blob(next).size;
    }
    return ids;
  }

  #fetch(ids: number[]): void {
    const bytes = readSync(new Blob(ids.map((id) => this.blob(id))));
    let at = 0;
    for (const id of ids) {
      const end = at + this.blob(id).size;
      this.#cached.set(id, bytes.subarray(at, end));
      at = end;
    }
    this.#batches.push({ ids, bytes: bytes.length });
    this.#count(bytes.length);
    while (this.#cachedBytes > cacheBytes) {
      const oldest = this.#batches.shift() as Batch;
      for (const id of oldest.ids) this.#cached.delete(id);
      this.#count(-oldest.bytes);
    }
  }

  #count(bytes: number): void {
    this.#cachedBytes += bytes;
    this.#buffers.count(bytes);
  }
}

function readSync(blob: Blob): Uint8Array {
  const bytes = new Uint8Array(new FileReaderSync().readAsArrayBuffer(blob));
  // Firefox does not notice that a file has changed, and gives what is left of it.
  if (bytes.length !== blob.size) throw new Error('the file has shrunk');
  return bytes;
}

/** WebKit lets no worker of a page on file:// read a Blob. */
export function workersCanRead(): boolean {
  try {
    return readSync(new Blob(['x'])).length === 1;
  } catch {
    return false;
  }
}
