import { ZSTDDecoder } from 'zstddec';
import { type PageParts, pageText } from '../page/text.mjs';
import { decodeBase91 } from './base91.mjs';
import type { ExampleName, NamedFile } from './types';

/** The JSON that build.mjs packs. Each value is zstd in base 91. */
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
    this.#module ??= unpack(this.#payload().wasm).then(WebAssembly.compile);
    return this.#module;
  }

  example(which: ExampleName): Promise<NamedFile[]> {
    const files = Object.entries(this.#payload().examples[which]);
    return Promise.all(files.map(async ([name, data]) => ({ name, file: new Blob([await unpack(data)]) })));
  }

  /** The text of symdrop.html as it was built. */
  page(): string {
    return pageText(this.#parts);
  }

  #payload(): Payload {
    return JSON.parse(this.#parts.payload);
  }
}

async function unpack(text: string): Promise<Uint8Array<ArrayBuffer>> {
  const decoder = new ZSTDDecoder();
  await decoder.init();
  return decoder.decode(decodeBase91(text)) as Uint8Array<ArrayBuffer>;
}
