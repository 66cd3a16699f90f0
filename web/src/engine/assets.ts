import { ZSTDDecoder } from 'zstddec/stream';
import { type PageParts, pageText } from '../page/text.mjs';
import { decodeBase64 } from './base64';
import type { ExampleName, NamedFile } from './types';

/** The JSON that build.mjs packs. Each value is zstd in base64. */
interface Payload {
  wasm: string;
  examples: Record<ExampleName, Record<string, string>>;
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
    this.#module ??= unpack(this.#payload().wasm).then(compile);
    return this.#module;
  }

  example(which: ExampleName): Promise<NamedFile[]> {
    const files = Object.entries(this.#payload().examples[which]);
    return Promise.all(files.map(async ([name, data]) => ({ name, file: new Blob([...(await unpack(data))]) })));
  }

  /** The text of symdrop.html as it was built. */
  page(): string {
    return pageText(this.#parts);
  }

  #payload(): Payload {
    return JSON.parse(this.#parts.payload);
  }
}

type Pieces = Generator<Uint8Array<ArrayBuffer>>;

async function unpack(text: string): Promise<Pieces> {
  const decoder = new ZSTDDecoder();
  await decoder.init();
  return decoder.decodeStreaming([decodeBase64(text)]) as Pieces;
}

/** The browser checks each piece on another core while the next is unpacked. */
function compile(pieces: Pieces): Promise<WebAssembly.Module> {
  const stream = new ReadableStream({
    pull(controller) {
      const next = pieces.next();
      if (next.done) controller.close();
      else controller.enqueue(next.value);
    },
  });
  return WebAssembly.compileStreaming(new Response(stream, { headers: { 'content-type': 'application/wasm' } }));
}
