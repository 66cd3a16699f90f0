// The postMessage protocol of the page in an iframe. docs/embedding.md describes it.
import { look } from '../embed/look';
import type { ExportOptions, Symdrop } from '../embed/symdrop';
import type { Mounted } from '../ui/mount';

interface Request extends Record<string, unknown> {
  symdrop: string;
  id?: unknown;
}

/** The origin that the embedder, in the page's address, has allowed to read the user's data; "*" for any. */
export function sharedWith(): string | null {
  return new URLSearchParams(location.search).get('share') || null;
}

export function serveParent(api: Symdrop, ui: Mounted): void {
  const allowed = sharedWith();

  async function answer(request: Request, origin: string): Promise<object> {
    switch (request.symdrop) {
      case 'add':
        await api.add(request.files as File[]);
        return {};
      case 'show':
        ui.update(look(request));
        return {};
      case 'export':
        if (allowed !== '*' && (allowed !== origin || origin === 'null')) {
          throw new Error('exports are off: add ?share=ORIGIN to the address of the iframe');
        }
        return { blob: await api.export(String(request.format), request.options as ExportOptions | undefined) };
      default:
        throw new Error(`unknown request "${request.symdrop}"`);
    }
  }

  addEventListener('message', async ({ source, origin, data }: MessageEvent<Request | null>) => {
    if (source !== parent || typeof data?.symdrop !== 'string') return;
    const reply = await answer(data, origin).then(
      (result) => ({ symdrop: 'done', ...result }),
      (error: Error) => ({ symdrop: 'error', message: error.message }),
    );
    // A parent on file://, or in a sandbox, has no origin that could be named.
    parent.postMessage({ ...reply, id: data.id }, /^https?:/.test(origin) ? origin : '*');
  });

  api.ready.then(
    () => parent.postMessage({ symdrop: 'ready', version: api.version }, '*'),
    (error: Error) => parent.postMessage({ symdrop: 'error', message: error.message }, '*'),
  );
}
