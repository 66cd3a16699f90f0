// Cancel, a worker that dies, and files that change on disk.
import { readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from '@playwright/test';
import { chromiumOptions } from '../support/browsers';
import { manyStacks, onDisk, streamedFile, withDeflatedSection } from '../support/inputs';
import {
  add,
  command,
  drag,
  exampleFiles,
  exampleFolder,
  expect,
  exported,
  open,
  repoPath,
  test,
  workersOf,
} from '../support/symdrop';

// With 128 MiB for WebAssembly, a file of modest size can exhaust it.
test.use({ launchOptions: chromiumOptions('--js-flags=--wasm-max-mem-pages=2048') });

test.beforeEach(({ page }) => open(page));

const names = (page: Page) => page.evaluate(async () => (await window.symdrop.files()).map(({ name }) => name));

/** Holds up the streaming of large files, as a slow disk would. Returns a function that lets it go on. */
async function stallReads(page: Page): Promise<{ stalled(): Promise<unknown>; resume(): Promise<unknown> }> {
  const workers = await workersOf(page);
  for (const worker of workers) {
    await worker.evaluate(() => {
      const { read } = ReadableStreamBYOBReader.prototype;
      const resumed = new Promise((resolve) => addEventListener('resume', resolve));
      Object.assign(globalThis, { stalled: new Promise((resolve) => addEventListener('stall', resolve)) });
      ReadableStreamBYOBReader.prototype.read = async function (this: ReadableStreamBYOBReader, view, options) {
        dispatchEvent(new Event('stall'));
        await resumed;
        return read.call(this, view, options);
      } as typeof read;
    });
  }
  return {
    stalled: () => Promise.any(workers.map((worker) => worker.evaluate('stalled.then(() => true)'))),
    resume: () => Promise.all(workers.map((worker) => worker.evaluate(() => dispatchEvent(new Event('resume'))))),
  };
}

for (const how of ['Retry', 'dropping the files again']) {
  test(`Cancel, then ${how}, gives the export of one drop`, async ({ page }) => {
    const files = [...exampleFiles(), streamedFile()];
    const reads = await stallReads(page);
    await drag(page, files);
    await reads.stalled();
    await expect(page.getByRole('progressbar')).toBeVisible();
    await page.getByRole('button', { name: 'Cancel' }).click();
    await reads.resume();
    await expect(page.getByRole('button', { name: 'Retry' })).toBeVisible();
    await expect(page.getByRole('progressbar')).toBeHidden();

    if (how === 'Retry') await page.getByRole('button', { name: 'Retry' }).click();
    else await add(page, files);
    for (const recording of ['large.folded', 'perf.data']) {
      expect(`${await exported(page, 'folded', { recording })}`).toBe(
        `${command('--format=folded', `--recording=${recording}`, ...files)}`,
      );
    }
    await expect(page.getByRole('button', { name: 'Retry' })).toBeHidden();
    expect(await names(page)).toHaveLength(files.length);
  });
}

test('the views answer while more files load', async ({ page }) => {
  await add(page, exampleFiles());
  const reads = await stallReads(page);
  await drag(page, [streamedFile()]);
  await reads.stalled();
  await page.getByRole('navigation', { name: 'Views' }).getByRole('button', { name: 'Modules' }).click();
  await expect(page.getByRole('grid', { name: 'Modules' })).toContainText('libcodec.so');
  await expect(page.getByRole('progressbar')).toBeVisible();
  await reads.resume();
  expect(await names(page)).toContain('large.folded');
});

test('a file that exhausts the memory is named and left out, and the others are kept', async ({ page }) => {
  await add(page, exampleFiles());
  await add(page, [onDisk('huge.folded', manyStacks(1_500_000)), onDisk('notes.txt', 'It is slow.')]);
  await expect(page.getByRole('alert')).toContainText('The worker stopped on huge.folded: it ran out of memory');
  expect(await names(page)).toEqual([
    'kallsyms',
    'libcodec.so',
    'libcodec.so.debug',
    'logmill',
    'logmill.debug',
    'notes.txt',
    'perf.data',
  ]);
  expect(`${await exported(page, 'jsonl')}`).toBe(`${command('--format=jsonl', ...exampleFiles())}`);
});

async function crashWorker(page: Page): Promise<void> {
  const [worker] = page.workers();
  await Promise.all([
    worker?.waitForEvent('close'),
    worker?.evaluate(() => void setTimeout(() => new WebAssembly.Memory({ initial: 0, maximum: 0 }).grow(1), 50)),
  ]);
}

test('a worker that dies by itself is restarted with every file under its old name', async ({ page }) => {
  const [first, second] = [join(exampleFolder, 'perf.data'), repoPath('testdata/example/slow/perf.data')];
  // Dropped together, as a restart does, namesakes would be numbered by size.
  const bySize = [first, second].sort((a, b) => readFileSync(b).length - readFileSync(a).length);
  for (const path of bySize) await add(page, [path]);
  const before = await Promise.all(
    ['perf.data', 'perf.data (2)'].map((recording) => exported(page, 'folded', { recording })),
  );
  await crashWorker(page);
  await expect(page.getByRole('alert')).toContainText('It was restarted, and the files are kept');
  const after = await Promise.all(
    ['perf.data', 'perf.data (2)'].map((recording) => exported(page, 'folded', { recording })),
  );
  expect(after.map(String)).toEqual(before.map(String));
});

test('a file that changed on disk is named, and dropping it again replaces it', async ({ page }) => {
  // Its names lie far from its headers, of which the worker keeps a copy.
  const start = Buffer.concat([readFileSync(join(exampleFolder, 'libcodec.so.debug')), Buffer.alloc(9 << 20)]);
  const padded = withDeflatedSection(start, '.debug_str', Buffer.alloc(0));
  const path = onDisk('libcodec.so.debug', padded);
  await add(page, [path]);
  writeFileSync(path, Buffer.concat([padded, Buffer.alloc(1)]));
  utimesSync(path, new Date(2001, 1), new Date(2001, 1));
  await add(
    page,
    exampleFiles().filter((name) => !name.endsWith('libcodec.so.debug')),
  );
  await expect(page.getByRole('alert').first()).toContainText('libcodec.so.debug changed on disk');
  expect(`${await exported(page, 'folded')}`).toContain('logmill::');

  await add(page, [path]);
  expect(await names(page)).toHaveLength(6);
  expect(`${await exported(page, 'jsonl')}`).toBe(`${command('--format=jsonl', ...exampleFiles())}`);
});
