// Work that the core hands to the browser or to other workers comes back the same.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from '@playwright/test';
import { manyStacks, onDisk, repeatedRecording, withDeflatedSection } from '../support/inputs';
import {
  add,
  command,
  exampleFiles,
  exampleFolder,
  expect,
  exported,
  open,
  repoPath,
  test,
  workersOf,
} from '../support/symdrop';

const exampleFile = (name: string) => readFileSync(join(exampleFolder, name));
const exampleWith = (name: string, content: Buffer) => [
  ...exampleFiles().filter((path) => !path.endsWith(`/${name}`)),
  onDisk(name, content),
];

async function expectAsTheCommand(page: Page, format: string, paths: string[]): Promise<void> {
  await add(page, paths);
  expect((await exported(page, format)).equals(command(`--format=${format}`, ...paths))).toBe(true);
}

test('a large recording is parsed in more workers, if there are cores for them', async ({ page }) => {
  // The core's worker counts the cores as it starts.
  await page.addInitScript(() => {
    const cores = 'Object.defineProperty(navigator, "hardwareConcurrency", { value: 4 });';
    const create = URL.createObjectURL;
    URL.createObjectURL = (blob) =>
      create(blob instanceof Blob && blob.type === 'text/javascript' ? new Blob([cores, blob]) : blob);
  });
  await open(page);
  await workersOf(page);
  let started = 0;
  page.on('worker', () => started++);
  await expectAsTheCommand(page, 'folded', exampleWith('perf.data', repeatedRecording(exampleFile('perf.data'), 330)));
  expect(started).toBe(1);
});

test('the streams that share a long file keep its order', async ({ page }) => {
  await open(page);
  const stacks = Array.from({ length: 40 }, (_, part) =>
    manyStacks(50).replaceAll('server', `part_${part}`).repeat(600),
  );
  await expectAsTheCommand(page, 'folded', [onDisk('long.folded', stacks.join(''))]);
});

for (const damaged of [false, true]) {
  test(`the browser inflates a large section${damaged ? ', and Go says what is wrong with it' : ''}`, async ({
    page,
  }) => {
    await open(page);
    const workers = await workersOf(page);
    for (const worker of workers) {
      await worker.evaluate(() => {
        const uses: string[] = [];
        class Watched extends DecompressionStream {
          constructor(format: CompressionFormat) {
            super(format);
            uses.push('inflated');
          }
        }
        Object.assign(globalThis, { uses, DecompressionStream: Watched });
        const { read } = ReadableStreamBYOBReader.prototype;
        ReadableStreamBYOBReader.prototype.read = function (this: ReadableStreamBYOBReader, view, options) {
          uses.push('read');
          return read.call(this, view, options);
        } as typeof read;
      });
    }
    const noise = createHash('shake256', { outputLength: 5 << 20 }).digest();
    const debug = withDeflatedSection(exampleFile('logmill.debug'), '.debug_str', noise);
    if (damaged) debug.writeUInt32LE(0, debug.length - 4);
    const paths = exampleWith('logmill.debug', debug);
    await expectAsTheCommand(page, 'jsonl', paths);
    expect(`${await exported(page, 'missing')}`).toBe(`${command('--format=missing', ...paths)}`);
    expect((await exported(page, 'jsonl')).equals(command('--format=jsonl', ...exampleFiles()))).toBe(!damaged);
    const uses = await Promise.all(workers.map((worker) => worker.evaluate('uses')));
    expect(new Set(uses.flat())).toEqual(new Set(damaged ? ['inflated', 'read'] : ['inflated']));
  });
}

test('the blocks of an xz file are decoded in more workers, which then end', async ({ page }) => {
  await open(page);
  test.skip((await page.evaluate(() => navigator.hardwareConcurrency)) < 2, 'one processor needs no more workers');
  let started = 0;
  page.on('worker', () => started++);
  const path = repoPath('web/tests/testdata/stacks.folded.xz');
  await add(page, [path]);
  expect(`${await exported(page, 'folded')}`).toBe(`${command('--format=folded', path)}`);
  expect(`${await exported(page, 'folded')}`).toContain('main;fourth 20000\n');
  expect(started).toBeGreaterThan(1);
  await expect.poll(() => page.workers().length).toBe(2);
});
