// The main job: a recording and its symbols go in, in any way and order, and the same named stacks come out.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { Page } from '@playwright/test';
import { manyStacks, onDisk, streamedFile } from '../support/inputs';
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

const formats = [
  ...'top text calls tree compare folded jsonl pprof speedscope perf-script svg csv wakers'.split(' '),
  ...'disassembly instructions html missing debuginfod symbols symbols-html collector'.split(' '),
];

/** Compares without printing megabytes on failure. */
function expectSame(got: Buffer, wanted: Buffer, what: string): void {
  expect(got.equals(wanted), `${what}: ${got.length} bytes, and ${wanted.length} wanted`).toBe(true);
}

const listed = (page: Page) => page.evaluate(() => window.symdrop.files());

test.beforeEach(({ page }) => open(page));

test('a dragged folder gives the samples that perf gives each function', async ({ page }) => {
  await drag(page, [exampleFolder]);
  await expect(page.getByRole('navigation', { name: 'Views' })).toBeVisible();
  const counts = new Map<string, number>();
  for (const line of (await exported(page, 'jsonl')).toString().trim().split('\n')) {
    const { comm, frames } = JSON.parse(line);
    const key = `${comm} ${frames.find((frame: { inlined?: boolean }) => !frame.inlined).symbol}`;
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  const rows = readFileSync(repoPath('testdata/example/expected/files.self.tsv'), 'utf8')
    .split('\n')
    .map((row) => row.split('\t'));
  const codec = rows.filter(([samples, , module]) => Number(samples) > 20 && module?.endsWith('libcodec.so'));
  expect(codec.length).toBeGreaterThan(1);
  for (const [samples, thread, , symbol] of codec)
    expect(counts.get(`${thread} ${symbol}`), symbol).toBe(Number(samples));
  expect((await listed(page)).map(({ name }) => name)).toContain('files/libcodec.so.debug');
});

test('every format has the bytes that the command writes', async ({ page }) => {
  expect(
    command('--help')
      .toString()
      .split('Formats:')[1]
      ?.match(/(?<=^ {2})\S+/gm)
      ?.sort(),
  ).toEqual(formats.toSorted());
  await add(page, exampleFolder);
  await expect(exported(page, 'compare')).rejects.toThrow(/baseline/);
  await expect(exported(page, 'wakers')).rejects.toThrow(/no waits/);
  for (const format of formats.filter((name) => name !== 'compare' && name !== 'wakers')) {
    for (const scrub of format.startsWith('symbols') ? [false] : [false, true]) {
      const wanted = command(`--format=${format}`, `--scrub=${scrub}`, exampleFolder);
      expectSame(await exported(page, format, { scrub }), wanted, `${format}, scrubbed: ${scrub}`);
    }
  }
  await expect(exported(page, 'docx')).rejects.toThrow(/docx/);
});

test('stack copies unwind as they do in the command', async ({ page }) => {
  const files = [
    repoPath('testdata/example/dwarf/perf.data'),
    ...exampleFiles().filter((path) => !path.endsWith('perf.data')),
  ];
  await add(page, files);
  expectSame(await exported(page, 'jsonl'), command('--format=jsonl', ...files), 'jsonl');
});

for (const order of [
  [5, 0, 1, 2, 3, 4],
  [4, 3, 2, 1, 0, 5],
  [2, 0, 5, 4, 1, 3],
]) {
  test(`files dropped one at a time, in the order ${order}, give the export of one drop`, async ({ page }) => {
    const files = exampleFiles();
    expect(files).toHaveLength(order.length);
    for (const index of order) await add(page, files.slice(index, index + 1));
    for (const format of ['jsonl', 'pprof', 'top']) {
      expectSame(await exported(page, format), command(`--format=${format}`, ...files), format);
    }
  });
}

test('export waits for drops that were not awaited', async ({ page }) => {
  const folded = await page.evaluate(async () => {
    void window.symdrop.add([new File(['no recording'], 'notes.txt')]);
    void window.symdrop.add([new File(['a;b;c 3\na;b 4\n'], 'stacks.folded')]);
    return (await window.symdrop.export('folded')).text();
  });
  expect(folded).toContain('a;b;c 3\n');
});

test('"Try an example" loads the example that is packed inside', async ({ page }) => {
  await page.getByRole('button', { name: 'Try an example' }).click();
  const wanted = command('--format=jsonl', ...exampleFiles(), repoPath('testdata/example/system'));
  expectSame(await exported(page, 'jsonl'), wanted, 'jsonl');
});

test('bad files are explained, and the others stay usable', async ({ page }) => {
  await add(page, exampleFiles());
  const debug = readFileSync(join(exampleFolder, 'logmill.debug'));
  await add(page, [
    { name: 'empty', content: '' },
    { name: 'cut.debug', content: debug.subarray(0, 40) },
    { name: 'cut.gz', content: gzipSync(debug).subarray(0, 12) },
    { name: 'bad.data', content: `PERFILE2${'\x7f'.repeat(200)}` },
  ]);
  const failed = (await listed(page)).filter((file) => file.failed);
  expect(failed.map(({ name }) => name)).toEqual(['bad.data', 'cut.debug', 'cut.gz', 'empty']);
  expect(failed.map(({ note }) => note)).toEqual(
    [/./, /cut short/, /cut short/, /empty/].map((cause) => expect.stringMatching(cause)),
  );
  expectSame(await exported(page, 'jsonl'), command('--format=jsonl', ...exampleFiles()), 'jsonl');
});

test('without a recording, export says so', async ({ page }) => {
  await add(page, [join(exampleFolder, 'logmill')]);
  await expect(exported(page, 'folded')).rejects.toThrow(/no recording/);
});

test('a namesake is kept beside the first, and a copy is not', async ({ page }) => {
  const slow = repoPath('testdata/example/slow/perf.data');
  await add(page, exampleFiles());
  await add(page, [slow]);
  await add(page, exampleFiles());
  const recordings = (await listed(page)).filter((file) => file.recording).map(({ name }) => name);
  expect(recordings).toEqual(['perf.data', 'perf.data (2)']);
  const symbols = exampleFiles().filter((path) => !path.endsWith('perf.data'));
  expectSame(
    await exported(page, 'folded', { recording: 'perf.data (2)' }),
    command('--format=folded', slow, ...symbols),
    'folded',
  );
  await expect(page.getByRole('button', { name: 'Retry' })).toBeHidden();
});

test('each of 5,000 small files is read as itself', async ({ page }) => {
  const folder = test.info().outputPath('ticket');
  cpSync(exampleFolder, folder, { recursive: true });
  for (let i = 0; i < 5000; i++) {
    onDisk(
      `ticket/src/${i % 50}/${i}.txt`,
      i % 1000 === 7 ? `main;work_${i} ${i}\nmain;rest 1\n` : `// ${'x'.repeat(i)}\n`,
    );
  }
  await add(page, folder);
  const files = await listed(page);
  expect(files).toHaveLength(5006);
  expect(files.filter((file) => file.recording)).toHaveLength(6);
  expect(`${await exported(page, 'folded', { recording: 'ticket/src/7/4007.txt' })}`).toContain(
    'main;work_4007 4007\n',
  );
  const recording = 'ticket/perf.data';
  expectSame(
    await exported(page, 'jsonl', { recording }),
    command('--format=jsonl', `--recording=${recording}`, folder),
    'jsonl',
  );
});

for (const byteStreams of [true, false]) {
  test(`a file of many buffers is streamed whole ${byteStreams ? 'with' : 'without'} byte streams`, async ({
    page,
  }) => {
    for (const worker of byteStreams ? [] : await workersOf(page)) {
      await worker.evaluate(() => {
        Blob.prototype.stream = () => new ReadableStream();
      });
    }
    const path = streamedFile();
    await add(page, [path]);
    expectSame(await exported(page, 'folded'), command('--format=folded', path), 'folded');
  });
}

test('unpacked data and a long export pass through whole, and memory() counts the space', async ({ page }) => {
  await add(page, exampleFiles());
  const before = await page.evaluate(() => window.symdrop.memory());
  expect(before.wasm).toBeGreaterThan(4 << 20);
  const stacks = manyStacks(150_000);
  const path = onDisk('large.folded.gz', gzipSync(stacks));
  await add(page, [path]);
  const recording = 'large.folded.gz';
  expectSame(await exported(page, 'folded', { recording }), command('--format=folded', path), 'folded');
  const after = await page.evaluate(() => window.symdrop.memory());
  expect(after.wasm).toBeGreaterThan(before.wasm);
  expect(after.scratch).toBeGreaterThan(stacks.length);
});
