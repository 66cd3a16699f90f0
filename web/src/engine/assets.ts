import { type PageParts, pageText } from '../page/text.mjs';
import type { NamedFile } from './types';

/** The JSON that build.mjs packs. Each value is gzip in base64. */
interface Payload {
  wasm: string;
  example: Record<string, string>;
}

/** What is packed inside the page or the embed script. All the engines of a document share it. */
export class Assets {
  readonly #parts: PageParts;
  #module?: Promise<WebAssembly.Module>;

  constructor(parts: PageParts) {
    this.#parts = parts;
  }

  /** Compiles the core, once. */
  module(): Promise<WebAssembly.Module> {
    this.#module ??= WebAssembly.compileStreaming(unpack(this.#payload().wasm, 'application/wasm'));
    return this.#module;
  }

  example(): Promise<NamedFile[]> {
    const files = Object.entries(this.#payload().example);
    return Promise.all(files.map(async ([name, data]) => ({ name, file: await unpack(data, '').blob() })));
  }

  /** The text of symdrop.html as it was built. */
  page(): string {
    return pageText(this.#parts);
  }

  #payload(): Payload {
    return JSON.parse(this.#parts.payload);
  }
}

function unpack(base64: string, type: string): Response {
  const packed = new ReadableStream<BufferSource>({
    start(controller) {
      controller.enqueue(decodeBase64(base64));
      controller.close();
    },
  });
  return new Response(packed.pipeThrough(new DecompressionStream('gzip')), { headers: { 'content-type': type } });
}

export function decodeBase64(text: string): Uint8Array<ArrayBuffer> {
  const native = Uint8Array as { fromBase64?(text: string): Uint8Array<ArrayBuffer> };
  if (native.fromBase64) return native.fromBase64(text);
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}
