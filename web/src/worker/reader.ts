// The reader worker. A Blob's stream moves only while its thread is idle, which the core's thread never is.
import type { FromReader, ToReader } from './messages';

type Bytes = Uint8Array<ArrayBuffer>;

interface Filler {
  /** Puts the next bytes at the start of a buffer, which may move to another ArrayBuffer object. */
  fill(buffer: ArrayBuffer, length: number): Promise<Bytes>;
  close(): void;
}

export function serveReads(port: MessagePort): void {
  const streams = new Map<number, { filler: Filler; last: Promise<void> }>();
  port.onmessage = ({ data }: MessageEvent<ToReader>) => {
    const stream = streams.get(data.stream);
    if (data.type === 'open') {
      streams.set(data.stream, { filler: open(data.blob), last: Promise.resolve() });
    } else if (stream && data.type === 'fill') {
      stream.last = stream.last.then(async () => {
        const bytes = await stream.filler.fill(data.buffer, data.length).catch(() => undefined);
        port.postMessage({ stream: data.stream, bytes } satisfies FromReader, bytes ? [bytes.buffer] : []);
      });
    } else if (stream) {
      streams.delete(data.stream);
      stream.filler.close();
    }
  };
}

function open(blob: Blob): Filler {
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
