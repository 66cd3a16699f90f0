import type { Buffers } from './buffers';

declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

/** A round trip to the browser's process takes as long as reading this much. */
const roundTrip = 512 << 10;
const regionSize = 8 << 20;
const smallFile = 256 << 10;
const batchBytes = 4 << 20;
const batchFiles = 256;
const cacheBytes = 48 << 20;
const cacheReads = 2048;

/** Bytes of a file, from an offset on. */
interface Extent {
  id: number;
  start: number;
  bytes: Uint8Array;
}

/**
 * The dropped files, for reads at an offset. Each read is a round trip, so the latest are kept, and a region of a file is
 * read whole once its reads have cost as much as that would. A small file comes with the small files that follow it.
 */
export class Files {
  readonly #buffers: Buffers;
  readonly #blobs = new Map<number, Blob>();
  /** The small files that nobody has read yet. */
  readonly #unread = new Set<number>();
  /** What the reads of each file's regions have cost, in bytes, since those were last read whole. */
  readonly #spent = new Map<string, number>();
  /** By file, and then all by read. Both have the oldest first. */
  readonly #extents = new Map<number, Extent[]>();
  readonly #reads: Extent[][] = [];
  #cachedBytes = 0;

  constructor(buffers: Buffers) {
    this.#buffers = buffers;
  }

  /** Ids count up in the order in which the files will be looked at. */
  add(id: number, blob: Blob): void {
    if (blob.size <= smallFile && !this.#blobs.has(id)) this.#unread.add(id);
    this.#blobs.set(id, blob);
  }

  blob(id: number): Blob {
    const blob = this.#blobs.get(id);
    if (!blob) throw new Error(`file ${id} was never shared`);
    return blob;
  }

  /** Throws if the file has changed on disk. */
  read(id: number, offset: number, into: Uint8Array): void {
    const end = offset + into.length;
    const holds = ({ start, bytes }: Extent) => start <= offset && end <= start + bytes.length;
    const { start, bytes } = this.#extents.get(id)?.findLast(holds) ?? this.#fetchAround(id, offset, end);
    into.set(bytes.subarray(offset - start, end - start));
  }

  #fetchAround(id: number, offset: number, end: number): Extent {
    if (this.#unread.delete(id)) {
      try {
        return this.#fetch(this.#withFollowers(id).map((small) => [small, 0, this.blob(small).size]));
      } catch {
        // One bad file fails its whole batch.
      }
    }
    const regionStart = offset - (offset % regionSize);
    const regionEnd = Math.min(regionStart + regionSize, this.blob(id).size);
    const region = `${id}@${regionStart}`;
    const spent = (this.#spent.get(region) ?? 0) + roundTrip;
    if (spent < regionEnd - regionStart || end > regionEnd) {
      this.#spent.set(region, spent);
      return this.#fetch([[id, offset, end]]);
    }
    this.#spent.delete(region);
    return this.#fetch([[id, regionStart, regionEnd]]);
  }

  #withFollowers(id: number): number[] {
    const ids = [id];
    for (let next = id + 1, bytes = 0; next < id + batchFiles && bytes < batchBytes; next++) {
      if (!this.#unread.delete(next)) continue;
      ids.push(next);
      bytes += this.blob(next).size;
    }
    return ids;
  }

  /** Reads some ranges in one round trip, and returns the first. */
  #fetch(ranges: [id: number, start: number, end: number][]): Extent {
    const parts = ranges.map(([id, start, end]) => {
      const blob = this.blob(id);
      return end - start === blob.size ? blob : blob.slice(start, end); // a slice is a round trip too
    });
    const all = readSync(parts.length > 1 ? new Blob(parts) : (parts[0] as Blob));
    let at = 0;
    const extents = ranges.map(([id, start, end]) => {
      at += end - start;
      return { id, start, bytes: all.subarray(at - (end - start), at) };
    });
    for (const extent of extents) {
      const known = this.#extents.get(extent.id) ?? [];
      known.push(extent);
      this.#extents.set(extent.id, known);
    }
    this.#reads.push(extents);
    this.#count(all.length);
    while (this.#cachedBytes > cacheBytes || this.#reads.length > cacheReads) this.#dropOldest();
    return extents[0] as Extent;
  }

  #dropOldest(): void {
    for (const { id, bytes } of this.#reads.shift() ?? []) {
      this.#extents.get(id)?.shift();
      this.#count(-bytes.length);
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
