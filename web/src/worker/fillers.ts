type Bytes = Uint8Array<ArrayBuffer>;

/** One stream of bytes, which fills the buffers that it is lent, one at a time. */
export interface Filler {
  /** Puts the next bytes at the start of a buffer, which may move to another ArrayBuffer object. */
  fill(buffer: ArrayBuffer, length: number): Promise<Bytes>;
  close(): void;
}

export function plain(blob: Blob): Filler {
  try {
    return streaming(blob.stream().getReader({ mode: 'byob' }));
  } catch {
    return slicing(blob);
  }
}

/** Never asks for more than the stream holds: in Chromium, such a read does not always return. */
function streaming(reader: ReadableStreamBYOBReader): Filler {
  return {
    async fill(buffer, length) {
      for (let done = 0; done < length; ) {
        const { value } = await reader.read(new Uint8Array(buffer, done, length - done), { min: length - done });
        if (!value?.length) throw new Error('the file has shrunk');
        done += value.length;
        buffer = value.buffer;
      }
      return new Uint8Array(buffer, 0, length);
    },
    close: () => void reader.cancel().catch(() => {}),
  };
}

/** For browsers whose Blobs give no byte streams. */
function slicing(blob: Blob): Filler {
  let offset = 0;
  return {
    async fill(buffer, length) {
      const read = await blob.slice(offset, offset + length).arrayBuffer();
      if (read.byteLength < length) throw new Error('the file has shrunk');
      offset += length;
      const bytes = new Uint8Array(buffer, 0, length);
      bytes.set(new Uint8Array(read));
      return bytes;
    },
    close() {},
  };
}

/** The browser inflates all of what it is given at once, which may be a thousand times as much. */
const maxDeflated = 64 << 10;

/** Fails unless the Blob is zlib data of exactly that size. */
export function inflating(blob: Blob, size: number): Filler {
  const cutter = new TransformStream<Bytes, BufferSource>({
    transform(bytes, controller) {
      for (let at = 0; at < bytes.length; at += maxDeflated) controller.enqueue(bytes.subarray(at, at + maxDeflated));
    },
  });
  const reader = blob.stream().pipeThrough(cutter).pipeThrough(new DecompressionStream('deflate')).getReader();
  let unused: Uint8Array = new Uint8Array();
  let left = size;
  return {
    async fill(buffer, length) {
      const bytes = new Uint8Array(buffer, 0, length);
      for (let done = 0; done < length; ) {
        const next = unused.length > 0 ? unused : (await reader.read()).value;
        if (!next) throw new Error('it inflates to less');
        const part = next.subarray(0, length - done);
        bytes.set(part, done);
        done += part.length;
        unused = next.subarray(part.length);
      }
      left -= length;
      // Only reaching the end verifies the checksum.
      if (left === 0 && (unused.length > 0 || !(await reader.read()).done)) throw new Error('it inflates to more');
      return bytes;
    },
    close: () => void reader.cancel().catch(() => {}),
  };
}
