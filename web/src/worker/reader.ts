// The reader worker. A Blob's stream moves only while its thread is idle, which the core's thread never is.
import type { FromReader, ToReader } from './messages';

interface OpenStream {
  reader: ReadableStreamBYOBReader;
  /** Fills run in order. */
  last: Promise<void>;
}

export function serveReads(port: MessagePort): void {
  const streams = new Map<number, OpenStream>();
  port.onmessage = ({ data }: MessageEvent<ToReader>) => {
    const stream = streams.get(data.stream);
    if (data.type === 'open') {
      streams.set(data.stream, { reader: data.blob.stream().getReader({ mode: 'byob' }), last: Promise.resolve() });
    } else if (stream && data.type === 'fill') {
      stream.last = stream.last.then(async () => {
        const bytes = await fill(stream.reader, data.buffer, data.length).catch(() => undefined);
        port.postMessage({ stream: data.stream, bytes } satisfies FromReader, bytes ? [bytes.buffer] : []);
      });
    } else if (stream) {
      streams.delete(data.stream);
      stream.reader.cancel().catch(() => {});
    }
  };
}

/** Never asks for more than the stream holds: in Chromium, such a read does not always return. */
async function fill(reader: ReadableStreamBYOBReader, buffer: ArrayBuffer, length: number) {
  for (let done = 0; done < length; ) {
    const { value } = await reader.read(new Uint8Array(buffer, done, length - done), { min: length - done });
    if (!value?.length) return undefined;
    done += value.length;
    buffer = value.buffer;
  }
  return new Uint8Array(buffer, 0, length);
}
