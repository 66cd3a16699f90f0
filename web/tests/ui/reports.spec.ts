// A saved report opens as its author left the page.
import type { Page } from '@playwright/test';
import { onDisk } from '../support/inputs';
import { add, drag, expect, open, test } from '../support/symdrop';
import { button, examplePath, flame, openExample, openFile, point, rows, saveAs, show, status } from './workbench';

async function onScreen(page: Page) {
  const texts = (selector: string) => page.locator(selector).allTextContents();
  return {
    view: await page.getByRole('main').getAttribute('aria-label'),
    zoom: await texts('.crumbs > *'),
    axis: await texts('.ticks > *'),
    threads: await page.locator('.timeline li', { hasText: 'archiver' }).count(),
    changes: (await rows(page, 'Changes').allTextContents()).slice(0, 3),
    graphHeight: await page.getByRole('separator').getAttribute('aria-valuenow'),
  };
}

test('a report keeps the zoom, the panels, the time axis and the comparison', async ({ page }) => {
  await openExample(page, 'view=compare&tracks=1&from=0.25&to=1.25&split=45');
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), button(page, 'Choose files').click()]);
  await chooser.setFiles(examplePath('slow/perf.data'));
  await expect(rows(page, 'Changes').first()).toContainText('logmill::Word::operator==');
  await button(page, 'Zoom in').click();
  await point(page, 3, 0.1, 'logmill::');
  await page.mouse.down();
  await page.mouse.up();
  await expect(page.locator('.crumbs button')).toHaveCount(4);
  const saved = await onScreen(page);

  await test.step('the picture follows the zoom and the direction', async () => {
    const picture = `${(await saveAs(page, 'svg')).content}`;
    expect(picture).toContain(`Zoomed to ${saved.zoom[3]}`);
    expect(picture).not.toMatch(/>main \(/);
  });
  const plain = onDisk('plain.html', (await saveAs(page, 'html')).content);
  const scrub = () => page.getByLabel('Scrub these details').check();
  const scrubbed = onDisk('scrubbed.html', (await saveAs(page, 'html', scrub)).content);

  await open(page, { path: scrubbed });
  await expect
    .poll(() => onScreen(page).then(({ zoom, axis }) => [zoom.slice(3), axis]))
    .toEqual([saved.zoom.slice(3), saved.axis]);
  await expect(rows(page, 'Changes').first()).toContainText('process-1');

  await open(page);
  await drag(page, [plain]);
  await expect(flame(page)).toBeVisible();
  await expect.poll(() => onScreen(page)).toEqual(saved);
  await expect(page.getByRole('search')).toContainText('Saved with from 0.25 s to 1.25 s');

  await page.keyboard.press('i');
  expect(`${(await saveAs(page, 'svg')).content}`).toMatch(/all \(100.0%[^\n]*\n<g><title>codec::.*Bottom-up/s);
});

test("a report keeps a trace's view, and asks for no files", async ({ page }) => {
  const stacks = '@[\n    0xffffffff81d0c2f0\n    0xffffffff817d0940\n]: 30\n@[\n    0xffffffff817d0940\n]: 10\n';
  await openFile(page, stacks, 'view=flame');
  await expect(page.getByText(/For names, drop/).first()).toBeVisible();
  const report = onDisk('report.html', (await saveAs(page, 'html')).content);
  await open(page);
  await add(page, [report]);
  await expect(page.getByRole('main', { name: 'Flame graph' })).toBeVisible();
  await expect(status(page)).toContainText('2 stacks');
  for (const view of ['Flame graph', 'Modules', 'Source', 'Facts']) {
    await show(page, view);
    await expect(page.getByRole('main', { name: view })).toContainText(/kernel|0xffffffff/i);
    await expect(page.getByText(/For names|What to drop|debuginfod/)).toHaveCount(0);
  }
});
