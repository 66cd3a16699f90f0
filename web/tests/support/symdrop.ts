// What every browser test needs: the built page and command, the example, and ways to hand files over.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { test as base, expect, type Page, type Worker } from '@playwright/test';
import type { ExportOptions, Symdrop } from '../../src/embed/symdrop';

declare global {
  interface Window {
    symdrop: Symdrop;
  }
}

export { expect };

/** A path below the repository's root. */
export function repoPath(...parts: string[]): string {
  return join(fileURLToPath(new URL('../../..', import.meta.url)), ...parts);
}

export const pagePath = repoPath('dist/symdrop.html');
export const exampleFolder = repoPath('testdata/example/files');

export function exampleFiles(): string[] {
  return readdirSync(exampleFolder).map((name) => join(exampleFolder, name));
}

/** Playwright's test, which also fails if the page throws. */
export const test = base.extend({
  page: async ({ page }, use) => {
    const thrown: Error[] = [];
    page.on('pageerror', (error) => thrown.push(error));
    await use(page);
    expect(thrown).toEqual([]);
  },
});

/** Opens the page, or a saved report, from file:// and waits until it is ready. */
export async function open(page: Page, { path = pagePath, fragment = '' } = {}): Promise<void> {
  await page.goto(pathToFileURL(path).href + (fragment && `#${fragment}`));
  await page.evaluate(() => window.symdrop.ready);
}

/** The page's workers. Playwright may learn of one a little after the page is ready. */
export async function workersOf(page: Page): Promise<Worker[]> {
  await expect.poll(() => page.workers().length).toBeGreaterThanOrEqual(2);
  return page.workers();
}

export interface MadeFile {
  name: string;
  content: string | Buffer;
}

/** Hands files on disk, one folder, or made-up files to symdrop.add, and waits for the work. */
export async function add(page: Page, files: string | string[] | MadeFile[]): Promise<void> {
  const input = await page.evaluateHandle(
    (webkitdirectory) =>
      Object.assign(document.createElement('input'), { type: 'file', multiple: true, webkitdirectory }),
    typeof files === 'string',
  );
  await input.evaluate((input) => document.head.append(input));
  await input.setInputFiles(
    typeof files === 'string' || files.every((file) => typeof file === 'string')
      ? files
      : files.map(({ name, content }) => ({ name, mimeType: '', buffer: Buffer.from(content) })),
  );
  await input.evaluate((input) => {
    input.remove();
    return window.symdrop.add(input.files ?? []);
  });
}

/** Drags files or folders from the desktop onto the middle of the page. It does not wait for the work. */
export async function drag(page: Page, paths: string[]): Promise<void> {
  const devtools = await page.context().newCDPSession(page);
  const { width, height } = page.viewportSize() ?? { width: 0, height: 0 };
  const data = { items: [], files: paths, dragOperationsMask: 1 };
  for (const type of ['dragEnter', 'dragOver', 'drop'] as const) {
    await devtools.send('Input.dispatchDragEvent', { type, x: width / 2, y: height / 2, data });
  }
  await devtools.detach();
}

/** The bytes of symdrop.export. */
export async function exported(page: Page, format: string, options: ExportOptions = {}): Promise<Buffer> {
  const url = await page.evaluate(
    async ([format, options]) => {
      const reader = new FileReader();
      reader.readAsDataURL(await window.symdrop.export(format, options));
      await new Promise((resolve) => reader.addEventListener('loadend', resolve));
      return reader.result as string;
    },
    [format, options] as const,
  );
  return Buffer.from(url.slice(url.lastIndexOf(',') + 1), 'base64');
}

/** The bytes of the file that an action, such as a click, saves. */
export async function downloaded(page: Page, action: () => Promise<unknown>): Promise<Buffer> {
  const [download] = await Promise.all([page.waitForEvent('download'), action()]);
  return readFileSync(await download.path());
}

/** The standard output of dist/symdrop. */
export function command(...args: string[]): Buffer {
  return execFileSync(repoPath('dist/symdrop'), args, { maxBuffer: 1 << 30, stdio: ['ignore', 'pipe', 'pipe'] });
}
