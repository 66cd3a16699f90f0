import { heapProfile } from '../support/formats';
import { command, exampleFolder, expect, test } from '../support/symdrop';
import { button, openExample, openFile, percent, perfCount, point, row, rows, status } from './workbench';

const passing = (samples: number) => new RegExp(`^${samples.toLocaleString('en-US')} of 2,177 samples`);

test('a thread is chosen in the timeline or the list, and Back undoes it', async ({ page }) => {
  await openExample(page);
  await button(page, 'Threads').click();
  const archiver = perfCount({ thread: 'archiver' });
  const track = (name: string) => page.getByRole('region', { name: 'Timeline' }).getByRole('button', { name });
  await expect(track('archiver')).toContainText(percent(archiver));
  await track('archiver').click();
  await expect(status(page)).toHaveText(passing(archiver));
  await expect(rows(page, 'Functions').first()).toContainText(percent(perfCount({ symbol: 'checksum' }), archiver));

  await track('ingest').click({ modifiers: ['Control'] });
  await expect(status(page)).toHaveText(passing(archiver + perfCount({ thread: 'ingest' })));
  const list = page.getByLabel('Process or thread');
  await list.selectOption(await list.locator('option', { hasText: 'indexer' }).getAttribute('value'));
  await expect(status(page)).toHaveText(passing(perfCount({ thread: 'indexer' })));
  await page.goBack();
  await page.goBack();
  await expect(status(page)).toHaveText(passing(archiver));
});

test('dragging across the timeline, or typing, selects a time range', async ({ page }) => {
  const times = command('--format=jsonl', exampleFolder)
    .toString()
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).time);
  const start = Math.min(...times);
  const between = (from: number, to: number) =>
    times.filter((time) => time - start >= from * 1e9 && time - start < to * 1e9).length;

  await openExample(page);
  const { x = 0, y = 0, width = 0 } = (await page.locator('.plot').boundingBox()) ?? {};
  await page.mouse.move(x + width * 0.75, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + width * 0.25, y + 10, { steps: 3 });
  await page.mouse.up();
  await expect(page).toHaveURL(/from=/);
  const from = Number(await page.getByLabel('From second').inputValue());
  const to = Number(await page.getByLabel('To second').inputValue());
  expect(from / to).toBeCloseTo(1 / 3, 2);
  expect(from + to).toBeCloseTo((Math.max(...times) - start) / 1e9, 2);
  await expect(status(page)).toHaveText(passing(between(from, to)));

  await page.getByLabel('From second').fill('0.1');
  await page.getByLabel('From second').press('Enter');
  await expect(status(page)).toHaveText(passing(between(0.1, to)));
  await page.locator('.plot').click();
  await expect(status(page)).toHaveText(/^2,177 samples/);
});

test('kernel or user, and focusing on or hiding a function or a module', async ({ page }) => {
  await openExample(page, 'view=functions');
  await page.getByLabel('Where samples were taken').selectOption('kernel');
  await expect(status(page)).toHaveText(passing(perfCount({ module: 'kernel' })));
  await button(page, 'Clear filters').click();

  const first = rows(page, 'Functions').first();
  await expect(first).toContainText('crc_byte');
  await expect(page.getByRole('complementary')).toContainText('crc_byte');
  await button(page, 'Hide').click();
  await expect(first).toContainText('codec::checksum');
  await expect(page.getByRole('complementary').getByRole('heading').first()).toContainText('codec::checksum');
  await button(page, 'Focus').click();
  await expect(status(page)).toHaveText(passing(perfCount({ symbol: 'checksum' })));
  await expect(rows(page, 'Functions')).toHaveCount(1);
  await button(page, /^Focus codec::checksum/).click();
  await button(page, 'Hide module').click();
  await expect(row(page, 'Functions', 'codec::checksum')).toBeHidden();
  await expect(first).toContainText('logmill::archive');
});

test('system headers are charged to their caller', async ({ page }) => {
  await openExample(page, 'view=functions&search=std::|drain$');
  await expect(rows(page, 'Functions').first()).toContainText('stl_algobase.h');
  await button(page, 'Frames').click();
  await page.getByLabel('Charge system headers').check();
  await expect(rows(page, 'Functions')).toHaveCount(1);
  await expect(rows(page, 'Functions')).toContainText(/^6\.\d%6\.7%logmill::Index::drain/);
});

const sample = (who: string, second: number, period: number, event: string, name: string) =>
  `${who} [000] ${second}.000000: ${period} ${event}:\n\tffffffff81000010 ${name}+0x10 ([kernel.kallsyms])\n\n`;

test('events are chosen, and idle time is shown and left out', async ({ page }) => {
  await openFile(
    page,
    sample('swapper 0/0', 1, 30, 'cycles', 'do_idle') +
      sample('db 7/7', 2, 10, 'cycles', 'work') +
      sample('db 7/7', 3, 1, 'page-faults', 'fault'),
  );
  await expect(await point(page, 2, 0.9, 'work')).toContainText('Total25.0%');
  await page.getByLabel('Leave out idle (75.0%)').check();
  await expect(await point(page, 1, 0.1, 'work')).toContainText('Total100%');
  await page.getByLabel('Event').selectOption('page-faults');
  await point(page, 1, 0.1, 'fault');
});

test('a fragment that makes no sense is explained and can be cleared', async ({ page }) => {
  await openExample(page, 'view=nonsense&event=nonsense&pids=x&zoom=!&from=2&to=1');
  await expect(page.getByRole('alert')).toContainText('there is no time from 2 s to 1 s');
  await button(page.getByRole('alert'), 'Clear filters').click();
  await point(page, 3, 0.1, 'logmill::archive');
  await expect(page.getByRole('alert')).toBeHidden();
});

test("a pprof file's sample types and labels are chosen", async ({ page }) => {
  const profile = heapProfile([
    { name: 'main.cache', tenant: 'red', objects: 1, bytes: 3 << 20 },
    { name: 'main.parse', tenant: 'blue', objects: 9, bytes: 1 << 20 },
  ]);
  await openFile(page, profile, 'view=functions');
  await expect(status(page)).toHaveText('2 records · 4.00 MiB of space');
  await expect(rows(page, 'Functions')).toHaveText([/^75\.0%.*main\.cache/, /^25\.0%.*main\.parse/]);
  await page.getByLabel('Event').selectOption('objects');
  await expect(rows(page, 'Functions')).toHaveText([/^90\.0%.*main\.parse/, /^10\.0%.*main\.cache/]);
  await page.getByLabel('Label').selectOption('tenant=red');
  await expect(rows(page, 'Functions')).toHaveText([/^100%.*main\.cache/]);
});
