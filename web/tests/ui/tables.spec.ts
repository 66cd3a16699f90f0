import { execFileSync } from 'node:child_process';
import { add, command, exampleFiles, expect, test } from '../support/symdrop';
import {
  button,
  copied,
  examplePath,
  openExample,
  openFile,
  percent,
  perfCount,
  point,
  row,
  rows,
  show,
} from './workbench';

const checksum = percent(perfCount({ symbol: 'checksum' }));
const crcByte = 'codec::crc_byte';

test('the function table has shares, modules and hottest lines, with inlined calls or without', async ({ page }) => {
  await openExample(page, 'view=functions');
  const first = rows(page, 'Functions').first().locator('td');
  await expect(first).toHaveText([checksum, checksum, `${crcByte} inlined`, 'libcodec.so', 'codec.cpp:12']);
  await page.getByLabel('Inlined calls count on their own').uncheck();
  await expect(first).toHaveText([checksum, checksum, 'codec::checksum', 'libcodec.so', 'codec.cpp:48']);
  await expect(row(page, 'Functions', 'codec::compress').locator('td').first()).toHaveText(
    percent(perfCount({ symbol: 'compress' })),
  );
});

test('the table sorts, follows the search, and is copied as the command prints it', async ({ page }) => {
  await openExample(page, 'view=functions&foldInlined=1&fullNames=1');
  expect(await copied(page, button(page, 'Copy'))).toBe(command('--fold-inlined', ...exampleFiles()).toString());
  await page.getByRole('searchbox').fill('^codec::c');
  const names = rows(page, 'Functions').locator('.name');
  await expect(names).toHaveText([/checksum\(unsigned char const\*/, /compress/]);
  await button(page, 'Self').click();
  await expect(names).toHaveText([/compress/, /checksum/]);
  await button(page, 'Function').click();
  await expect(names).toHaveText([/checksum/, /compress/]);
  expect((await copied(page, button(page, 'Copy'))).split('\n').map((line) => line.trim().split(/ {2,}/))).toEqual([
    ['Search: ^codec::c'],
    ['Self', 'Total', 'Module', 'Hottest line', 'Function'],
    [checksum, checksum, 'libcodec.so', 'codec.cpp:48', 'codec::checksum(unsigned char const*, unsigned long)'],
    expect.arrayContaining([percent(perfCount({ symbol: 'compress' }))]),
    [''],
  ]);
});

test('a selected function shows its full name, callers and callees', async ({ page }) => {
  await openExample(page, 'view=functions&search=checksum');
  await row(page, 'Functions', 'codec::checksum').click();
  const inspector = page.getByRole('complementary', { name: 'Selected function' });
  await expect(inspector.getByRole('heading', { level: 2 })).toHaveText('codec::checksum');
  await expect(inspector.getByTitle('The full name')).toHaveText(
    'codec::checksum(unsigned char const*, unsigned long)',
  );
  const list = (name: string) => inspector.getByRole('region', { name }).getByRole('button');
  await expect(list('Callees')).toHaveText([`${checksum}${crcByte} inlined`]);
  await expect(list('Callers')).toHaveText([`${checksum}logmill::archive`]);
  await list('Callers').click();
  await expect(inspector).toContainText(`total ${percent(perfCount({ thread: 'archiver' }))}`);
});

test('the call tree opens its heavy paths, and works by keyboard in both directions', async ({ page }) => {
  await openExample(page, 'view=tree');
  const archive = row(page, 'Call tree', 'logmill::archive');
  await expect(archive.locator('td').first()).toHaveText(percent(perfCount({ thread: 'archiver' })));
  await expect(row(page, 'Call tree', 'codec::checksum')).toBeVisible();
  await archive.click();
  await page.keyboard.press('ArrowLeft');
  await expect(row(page, 'Call tree', 'codec::checksum')).toBeHidden();

  await page.keyboard.press('i');
  await expect(rows(page, 'Call tree').first()).toContainText(crcByte);
  await page.getByRole('grid', { name: 'Call tree' }).press('ArrowDown');
  await page.keyboard.press('ArrowRight');
  await expect(rows(page, 'Call tree').nth(1)).toContainText(new RegExp(`^${checksum}.*codec::checksum`));
});

test('the call tree gathers its lightest calls in one row, which opens', async ({ page }) => {
  await openFile(page, 'main;work 100000\nmain;rare 7\nmain;rarer 3\n', 'view=tree');
  const names = rows(page, 'Call tree').locator('.name');
  await expect(names).toHaveText(['main', 'work', '[lighter calls]']);
  await row(page, 'Call tree', '[lighter calls]').dblclick();
  await expect(names).toHaveText(['main', 'work', 'rare', 'rarer']);
});

test('the source view has samples by line, and the text once it is dropped', async ({ page }) => {
  await openExample(page);
  await row(page, 'Functions', crcByte).dblclick();
  const lines = rows(page, 'Source lines');
  await expect(lines.locator('td:nth-child(3)')).toHaveText(['10', '11', '12']);
  const cells = (await lines.locator('td:first-child').allTextContents()).map((cell) => cell.split(' '));
  const sum = (column: number) => cells.reduce((all, cell) => all + Number.parseFloat(cell[column] ?? ''), 0);
  expect(sum(0)).toBe(perfCount({ symbol: 'checksum' }));
  expect(sum(1)).toBeCloseTo(Number.parseFloat(checksum), 0);

  await add(page, [{ name: 'source.tar', content: execFileSync('tar', ['-cf', '-', '-C', examplePath(), 'src']) }]);
  const hottest = page.locator('tr.hottest');
  await expect(hottest).toContainText('12    crc = (crc >> 1) ^ (crc & 1 ? 0xedb88320 : 0);');
  await expect(hottest).toBeInViewport();
});

test('two recordings of one name are compared by share', async ({ page }) => {
  await openExample(page, 'view=compare&foldInlined=1');
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), button(page, 'Choose files').click()]);
  await chooser.setFiles(examplePath('slow/perf.data'));

  const indexing = { symbol: 'IndexILm4096EE3add' };
  const healthy = perfCount(indexing) / perfCount();
  const slow = perfCount(indexing, 'slow') / perfCount({}, 'slow');
  const change = ((slow - healthy) * 100).toFixed(1);
  const first = rows(page, 'Changes').first();
  await expect(first).toContainText(`−${change}${percent(slow, 1)}${percent(healthy, 1)}`);
  await button(page, 'Swap').click();
  await expect(first).toContainText(`+${change}${percent(healthy, 1)}${percent(slow, 1)}`);
  await expect(first).toContainText('logmill::Index::add');
  await expect(await point(page, 5, 0.3, '::add')).toContainText(/This recording1\d\.\d% \(\+6\d\.\d points\)/);
});

test('the facts have the host, the events and the slide', async ({ page }) => {
  await openExample(page);
  await show(page, 'Facts');
  const facts = page.getByRole('main');
  await expect(facts).toContainText('Hostshop-web-1');
  await expect(facts).toContainText('/opt/logmill/bin/logmill 5000');
  await expect(facts).toContainText(`cpu-clock: ${perfCount().toLocaleString('en-US')} samples`);
  await expect(facts).toContainText('Lost samplesnone');
  await expect(facts).toContainText(/Kernel slide.*_text/);
});
