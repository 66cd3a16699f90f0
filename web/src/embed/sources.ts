import { decodeBase64 } from '../engine/base64';
import type { NamedFile } from '../engine/types';

const base64Types = ['application/octet-stream', 'application/x-symdrop-report'];

/** Gathers the files that a viewer's markup names or holds. One that fails is reported, and the others are kept. */
export async function filesOfViewer(
  viewer: HTMLElement,
  report: (problem: string) => void,
  signal: AbortSignal,
): Promise<NamedFile[]> {
  // An element is connected before its children are parsed.
  if (document.readyState === 'loading') {
    await new Promise((resolve) => document.addEventListener('readystatechange', resolve, { once: true }));
  }
  const urls = [viewer.getAttribute('src') ?? '', ...(viewer.getAttribute('symbols') ?? '').split(/\s+/)].filter(
    Boolean,
  );
  const scripts = [...viewer.querySelectorAll('script')].filter(
    ({ type }) => type === 'text/plain' || base64Types.includes(type),
  );
  const results = await Promise.allSettled([...urls.map((url) => download(url, signal)), ...scripts.map(inline)]);
  return results.flatMap((result) => {
    if (result.status === 'fulfilled') return [result.value];
    report((result.reason as Error).message);
    return [];
  });
}

async function download(url: string, signal: AbortSignal): Promise<NamedFile> {
  try {
    const response = await fetch(url, { signal });
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    return { name: nameOf(new URL(url, document.baseURI)), file: await response.blob() };
  } catch (error) {
    const hint =
      location.protocol === 'file:' ? ' A page opened from file:// cannot fetch files: put the data inline.' : '';
    throw new Error(`Could not fetch ${url}: ${(error as Error).message.replace(/\.$/, '')}.${hint}`);
  }
}

function nameOf({ pathname, protocol }: URL): string {
  const last = protocol === 'data:' ? '' : pathname.slice(pathname.lastIndexOf('/') + 1);
  try {
    return decodeURIComponent(last) || 'data';
  } catch {
    return last;
  }
}

async function inline({ type, text, dataset }: HTMLScriptElement): Promise<NamedFile> {
  const name = dataset.name || 'data';
  try {
    return { name, file: new Blob([type === 'text/plain' ? text.replace(/^\n/, '') : decodeBase64(text)]) };
  } catch {
    throw new Error(`The inline file ${name} is not valid base64.`);
  }
}
