// The script of every worker. Its first message gives it a role.
import { Host } from './host';
import type { FromCore, FromJobWorker, Memory, Start, ToCore, ToJobWorker } from './messages';
import { serveReads } from './reader';

self.onmessage = ({ data }: MessageEvent<Start>) => {
  if (data.role === 'reader') serveReads(data.port);
  else if (data.role === 'core') void serveCalls(data.module, data.reader);
  else void serveJobs(data.module, data.reader, data.port);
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

async function serveJobs(module: WebAssembly.Module, reader: MessagePort, port: MessagePort): Promise<void> {
  let peak: Memory = { wasm: 0, scratch: 0 };
  const host = new Host((message) => {
    if (message.type === 'memory') peak = message.peak;
    if (message.type !== 'reply' && message.type !== 'died') return;
    const arrays = message.type === 'reply' && 'arrays' in message.reply ? message.reply.arrays : {};
    const result = arrays.result as FromJobWorker['result'];
    port.postMessage({ result, peak } satisfies FromJobWorker, result ? [result.buffer] : []);
  });
  await host.start(module, reader);
  port.onmessage = ({ data: job }: MessageEvent<ToJobWorker>) => {
    if (!job) return close();
    for (const [id, file] of job.files) host.files.add(id, file);
    host.runtime.entries?.work(host.adopt(job.input), job.order);
  };
}
