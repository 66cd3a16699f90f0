import type { Page } from '@playwright/test';
import { add, exampleFiles, expect, open, test } from '../support/symdrop';
import { button, examplePath, flame, openExample, openFile, percent, perfCount, point, row, show } from './workbench';

const checksum = perfCount({ symbol: 'checksum' });

test('a tooltip has the share, the module and the line', async ({ page }) => {
  await openExample(page);
  const tooltip = await point(page, 5, 0.1, 'crc_byte');
  await expect(tooltip).toContainText('libcodec.so · inlined');
  await expect(tooltip).toContainText(`Total${percent(checksum)}`);
  await expect(tooltip).toContainText('/build/logmill/src/codec.cpp:12');
  await expect(await point(page, 1, 0.5, 'libc.so.6+0x')).toContainText('no name');
});

test('a click zooms, and Back, a breadcrumb and the address restore a zoom', async ({ page, context }) => {
  await openExample(page);
  await point(page, 3, 0.6, 'logmill::build_index');
  await page.mouse.down();
  await page.mouse.up();
  const crumbs = page.getByRole('navigation', { name: 'Zoom' });
  await expect(crumbs).toContainText(`logmill::build_index${percent(perfCount({ thread: 'indexer' }))}`);
  await point(page, 3, 0.05, 'logmill::build_index');

  const other = await context.newPage();
  await openExample(other, new URL(page.url()).hash.slice(1));
  await point(other, 3, 0.05, 'logmill::build_index');
  await other.close();

  await button(crumbs, 'all').click();
  await point(page, 3, 0.05, 'logmill::archive');
  await page.goBack();
  await point(page, 3, 0.05, 'logmill::build_index');
});

test('bottom-up, the sampled functions come first and their callers below', async ({ page }) => {
  await openExample(page);
  await button(page, 'Bottom-up').click();
  await point(page, 1, 0.1, 'crc_byte');
  await expect(await point(page, 2, 0.1, 'codec::checksum')).toContainText(percent(checksum));
});

test('a search shows the share that it matches', async ({ page }) => {
  await openExample(page);
  await page.getByRole('searchbox').fill('codec::(checksum|compress)$');
  await expect(page.locator('output')).toHaveText(/^37\.\d% match$/);
  await page.getByRole('searchbox').fill('CHECK');
  await expect(page.locator('output')).toHaveText('0.0% match');
  await page.getByRole('searchbox').fill('checksum');
  await expect(page.locator('output')).toHaveText(`${percent(checksum)} match`);
  await page.getByRole('searchbox').fill('crc_byte(');
  await expect(page.locator('output')).toHaveText('0.0% match as text');
});

test('the keyboard walks the graph, zooms and focuses', async ({ page }) => {
  await openExample(page);
  await point(page, 0, 0.5, 'all');
  await page.mouse.move(0, 0);
  await flame(page).focus();
  for (const key of ['ArrowDown', 'ArrowDown', 'ArrowDown', 'ArrowRight']) await page.keyboard.press(key);
  await expect(page.getByRole('tooltip')).toContainText('logmill::build_index');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('navigation', { name: 'Zoom' })).toContainText('logmill::build_index');
  await page.keyboard.press('f');
  await expect(await point(page, 1, 0.5, 'logmill::build_index')).toContainText('Total100%');
});

test('user, kernel, inlined, unnamed and matched frames are drawn differently', async ({ page }) => {
  await openExample(page, 'inverted=1&space=kernel');
  const colour = (depth: number, across: number) =>
    flame(page).evaluate(
      (canvas: HTMLCanvasElement, [x = 0, y = 0]) => {
        const [red = 0, green = 0, blue = 0] =
          canvas.getContext('2d')?.getImageData(x * canvas.width, y, 1, 1).data ?? [];
        return { warmth: red - blue, green };
      },
      [across, depth * 19 + 1],
    );
  const at = async (depth: number, across: number, name: string) => {
    await point(page, depth, across, name);
    await page.mouse.move(0, 0);
    await expect(page.getByRole('tooltip')).toBeHidden();
    return colour(depth, across);
  };
  expect((await at(1, 0.05, '_copy_to_iter')).warmth).toBeLessThan(-40);
  await button(page, 'Clear filters').click();
  await button(page, 'Top-down').click();
  const user = await at(4, 0.1, 'codec::checksum');
  expect(user.warmth).toBeGreaterThan(60);
  expect((await at(5, 0.1, 'crc_byte')).green).toBeGreaterThan(user.green + 15);
  expect(Math.abs((await at(1, 0.5, 'libc.so.6+0x')).warmth)).toBeLessThan(12);
  await page.getByRole('searchbox').fill('checksum');
  await expect.poll(async () => (await colour(4, 0.1)).green).toBeLessThan(user.green - 15);
});

test('a stack of 5,000 frames draws to its end', async ({ page }) => {
  await openFile(page, `${Array.from({ length: 5000 }, (_, i) => `f${i + 1}`).join(';')} 7\nf1;other 1\n`);
  await point(page, 2, 0.5, 'f2');
  await page.locator('.scroller').evaluate((element) => element.scrollTo(0, 4980 * 19));
  await point(page, 0, 0.5, 'f4980');
  await show(page, 'Call tree');
  await expect(row(page, 'Call tree', 'f1')).toBeVisible();
  await page.getByRole('grid', { name: 'Call tree' }).press('End');
  await expect(row(page, 'Call tree', 'f5000')).toContainText('87.5%');
});

/** The different colours along a stretch of one line of the graph's pixels. A negative line counts from the bottom. */
function coloursAlong(page: Page, line: number, from: number, to: number): Promise<string[]> {
  return flame(page).evaluate(
    (canvas: HTMLCanvasElement, [line = 0, from = 0, to = 0]) => {
      const y = (line + canvas.height) % canvas.height;
      const image = canvas.getContext('2d')?.getImageData(from * canvas.width, y, (to - from) * canvas.width, 1);
      return [...new Set(new Uint32Array(image?.data.buffer ?? new ArrayBuffer(0)))].map((c) => c.toString(16));
    },
    [line, from, to],
  );
}

test('matches below the edge are marked on it', async ({ page }) => {
  await openFile(page, `near;needle 1\n${'deep;'.repeat(60)}needle 1\n`, 'search=needle');
  await point(page, 1, 0.9, 'near');
  const matched = await coloursAlong(page, 2 * 19 + 3, 0.8, 0.9);
  expect(matched).toHaveLength(1);
  expect(await coloursAlong(page, -2, 0.3, 0.4)).toEqual(matched);
  expect(await coloursAlong(page, -2, 0.8, 0.9)).not.toEqual(matched);
});

test('a guessed frame is hatched', async ({ page }) => {
  const stack = 'Call Trace:\n ? guessed+0x10/0x20\n known+0x10/0x20\n';
  await openFile(page, `${stack}\n${stack}`, 'view=flame');
  await expect(await point(page, 2, 0.5, 'guessed')).toContainText('inexact');
  expect(await coloursAlong(page, 19 + 9, 0.5, 0.6)).toHaveLength(1);
  expect(await coloursAlong(page, 2 * 19 + 9, 0.5, 0.6)).toHaveLength(2);
});

test('cut stacks have one root, a count, a reason and a cure, until the file comes', async ({ page }) => {
  await open(page);
  await add(page, [examplePath('dwarf/perf.data')]);
  const banner = page.getByRole('status').filter({ hasText: 'cut short' });
  await expect(banner).toContainText(`${perfCount({}, 'dwarf')} stacks (100%) are cut short`);
  await expect(banner).toContainText('libc.so.6, which is missing. Drop libc.so.6.');
  await expect(await point(page, 1, 0.99, '[cut stacks]')).toContainText('Drop libcodec.so.');
  await add(
    page,
    exampleFiles().filter((path) => !path.endsWith('perf.data')),
  );
  await button(banner, '1 more reason').click();
  await expect(page.getByRole('list', { name: 'Stacks that are cut short' }).getByRole('listitem')).toHaveText([
    /Drop libc\.so\.6\.$/,
    /the stack copy of 8192 bytes ended\. Record with --call-graph dwarf,32768\.$/,
  ]);
});
