// The script of every worker. Its first message gives it a role.
import { Host } from './host';
import type { FromCore, FromDecoder, Start, ToCore, ToDecoder } from './messages';
import { serveReads } from './reader';

self.onmessage = ({ data }: MessageEvent<Start>) => {
  if (data.role === 'reader') serveReads(data.port);
  else if (data.role === 'core') void serveCalls(data.module, data.port);
  else void serveBlocks(data.module, data.port);
};

async function serveCalls(module: WebAssembly.Module, reader: MessagePort): Promise<void> {
  const post = (message: FromCore, transfer?: Transferable[]) => postMessage(message, { transfer });
  const host = new Host(post);
  self.onmessage = ({ data }: MessageEvent<ToCore>) => {
    if (data.type === 'files') for (const [id, file] of data.files) host.files.add(id, file);
    else if (data.type === 'call') host.runtime.entries?.call(data.id, data.name, data.args);
    else host.runtime.entries?.abort(data.id);
  };
  await host.start(module, reader);
  post({ type: 'ready' });
}

async function serveBlocks(module: WebAssembly.Module, port: MessagePort): Promise<void> {
  const host: Host = new Host((message) => {
    if (message.type !== 'reply' && message.type !== 'died') return;
    const arrays = message.type === 'reply' && 'arrays' in message.reply ? message.reply.arrays : {};
    const content = arrays.content as FromDecoder['content'];
    port.postMessage({ content, wasm: host.runtime.memorySize } satisfies FromDecoder, content ? [content.buffer] : []);
  });
  await host.start(module);
  port.onmessage = ({ data }: MessageEvent<ToDecoder>) => {
    if (!data) return close();
    host.runtime.entries?.decode(host.adopt(data.block), data.block.length, data.contentLength);
  };
}
