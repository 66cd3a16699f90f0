// Other programs read our exports: speedscope's schema and its own page, and the browser's SVG.
import { readFileSync, writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { Ajv } from 'ajv';
import { command, downloaded, exampleFolder, expect, repoPath, test } from '../support/symdrop';

const speedscope = repoPath('web/node_modules/speedscope/dist/release');

interface SpeedscopeFile {
  shared: { frames: { name: string }[] };
  profiles: { name: string; events: { type: 'O' | 'C'; frame: number; at: number }[] }[];
}

test("the speedscope export fits speedscope's schema", () => {
  const fits = new Ajv({ strict: false }).compile(
    JSON.parse(readFileSync(`${speedscope}/file-format-schema.json`, 'utf8')),
  );
  const file: SpeedscopeFile = JSON.parse(command('--format=speedscope', exampleFolder).toString());
  expect(fits(file), JSON.stringify(fits.errors)).toBe(true);
  expect(file.profiles.slice(0, 2).map(({ name }) => name)).toEqual([
    'All threads',
    expect.stringMatching(/^archiver /),
  ]);
  expect(fits({ ...file, shared: {} })).toBe(false);
});

/** What part of the samples perf found in codec::checksum. */
function checksumShare(): number {
  const rows = readFileSync(repoPath('testdata/example/expected/files.self.tsv'), 'utf8').trim().split('\n');
  const samples = (rows: string[]) => rows.reduce((sum, row) => sum + Number.parseInt(row, 10), 0);
  return samples(rows.filter((row) => row.includes('checksum'))) / samples(rows);
}

/** The stacks of a file that speedscope wrote, each with how long it lasted. */
function weighStacks({ shared, profiles }: SpeedscopeFile): [stack: string, weight: number][] {
  const stacks: [string, number][] = [];
  for (const { events } of profiles) {
    const open: (string | undefined)[] = [];
    let since = 0;
    for (const { type, frame, at } of events) {
      stacks.push([open.join(';'), at - since]);
      since = at;
      if (type === 'O') open.push(shared.frames[frame]?.name);
      else open.pop();
    }
  }
  return stacks;
}

for (const [format, name] of [
  ['speedscope', 'example.speedscope.json'],
  ['folded', 'example.folded'],
  ['perf-script', 'example.perf.txt'],
  ['pprof', 'example.pb.gz'],
] as const) {
  test(`speedscope reads the ${format} export`, async ({ page }) => {
    await page.route(/^https?:/, (route) => route.abort());
    await page.goto(pathToFileURL(`${speedscope}/index.html`).href);
    const buffer = command(`--format=${format}`, '--fold-inlined', exampleFolder);
    await page.locator('input[type=file]').setInputFiles({ name, mimeType: '', buffer });
    await expect(page.getByText('Sandwich')).toBeVisible();

    // Its own export says what it understood.
    const stacks = weighStacks(JSON.parse((await downloaded(page, () => page.getByText('Export').click())).toString()));
    const weigh = (pattern: RegExp) =>
      stacks.reduce((sum, [stack, weight]) => sum + (pattern.test(stack) ? weight : 0), 0);
    const checksum = weigh(/;logmill::archive\(.*;codec::checksum\([^;]*$/);
    if (format === 'perf-script') {
      expect(checksum).toBeGreaterThan(0); // speedscope weighs these samples by the time between them
    } else {
      expect(checksum / weigh(/^/)).toBeCloseTo(checksumShare(), 6);
    }
  });
}

test('a browser draws the svg, with markup in a name as text', async ({ page }, info) => {
  const name = '<script>throw new Error("ran")</script> & more';
  writeFileSync(info.outputPath('stacks'), `main;${name} 3\nmain;rest 1\n`);
  writeFileSync(info.outputPath('flame.svg'), command('--format=svg', info.outputPath('stacks')));
  await page.goto(pathToFileURL(info.outputPath('flame.svg')).href);
  const width = (text: string) =>
    page
      .locator('g', { has: page.getByText(text, { exact: true }) })
      .locator('rect')
      .evaluate((box) => box.getBoundingClientRect().width);
  expect((await width(name)) / (await width('main'))).toBeCloseTo(0.75);
  await expect(page.locator('script')).toHaveCount(0);
});
