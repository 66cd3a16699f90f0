import { writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { gunzipSync } from 'node:zlib';
import type { Page } from '@playwright/test';
import { onDisk } from '../support/inputs';
import { add, command, exampleFiles, exampleFolder, expect, open, test } from '../support/symdrop';
import {
  button,
  copied,
  examplePath,
  openExample,
  percent,
  perfCount,
  row,
  rows,
  saveAs,
  show,
  status,
} from './workbench';

async function save(page: Page, format: string, choose?: () => Promise<void>): Promise<Buffer> {
  return (await saveAs(page, format, choose)).content;
}

const checksum = 'codec::checksum(unsigned char const*, unsigned long)';

test('each format is saved as the command writes it', async ({ page }) => {
  await openExample(page);
  for (const format of ['top', 'text', 'folded', 'jsonl', 'pprof', 'speedscope', 'perf-script', 'svg', 'csv']) {
    const saved = await save(page, format);
    expect(saved.equals(command(`--format=${format}`, ...exampleFiles())), format).toBe(true);
    expect((format === 'pprof' ? gunzipSync(saved) : saved).toString(), format).toContain('crc_byte');
  }
});

test('an export holds what is filtered, or all', async ({ page }) => {
  await openExample(page, 'focus=codec::checksum&foldInlined=1');
  const period = 1_001_001;
  await button(page, 'Export').click();
  await page.getByRole('radio', { name: /^folded/ }).check();
  const filtered = await copied(page, button(page.getByRole('dialog'), 'Copy'));
  expect(filtered).toBe(`archiver;${checksum} ${perfCount({ symbol: 'checksum' }) * period}\n`);
  await page.keyboard.press('Escape');
  const all = await save(page, 'folded', () => button(page, 'All (2,177)').click());
  expect(all).toEqual(command('--format=folded', '--fold-inlined', exampleFolder));
});

test('a report shows what it would carry, and opens alone', async ({ page }, info) => {
  await openExample(page);
  await add(page, examplePath('src'));
  const plain = await save(page, 'html', async () => {
    const details = page.getByRole('region', { name: 'Customer details' });
    for (const detail of ['shop-web-1', '/opt/logmill/bin/logmill 5000', 'archiver'])
      await expect(details).toContainText(detail);
  });
  const scrubbed = await save(page, 'html', async () => {
    await page.getByLabel('Scrub these details').check();
    await page.getByLabel('Include the dropped source').check();
  });

  for (const [name, report] of Object.entries({ plain, scrubbed })) {
    const path = info.outputPath(`${name}.html`);
    writeFileSync(path, report);
    await open(page, { path });
    await expect(status(page)).toHaveText(/^2,177 samples/);
    await expect(page.getByRole('region', { name: 'Timeline' })).toBeVisible();
    await expect(rows(page, 'Functions').first()).toContainText(percent(perfCount({ symbol: 'checksum' })));
    await show(page, 'Source');
    await expect(page.locator('tr.hottest')).toHaveText(name === 'plain' ? /%12$/ : /0xedb88320/);
    await show(page, 'Facts');
    await expect(page.getByText('shop-web-1')).toHaveCount(name === 'plain' ? 1 : 0);
  }
});

test('a scrubbed report keeps the view, but no name of a customer', async ({ page }) => {
  await openExample(page, 'view=functions&search=logmill&selected=logmill`logmill::Worker::run(void*)');
  const savedView = (report: Buffer) => /data-view="([^"]*)"/.exec(`${report.subarray(0, 32 << 10)}`)?.[1];
  expect(savedView(await save(page, 'html'))).toBe(
    'view=functions&amp;search=logmill&amp;selected=logmill%60logmill%3A%3AWorker%3A%3Arun%28void*%29',
  );
  const scrubbed = await save(page, 'html', () => page.getByLabel('Scrub these details').check());
  expect(savedView(scrubbed)).toBe('view=functions&amp;selected=process-1%60logmill%3A%3AWorker%3A%3Arun%28void*%29');
});

test("a report of one thread and time opens on its author's view, also inside another page", async ({ page }) => {
  await openExample(page, 'view=functions&search=codec::"?c&from=0.25&to=1.25');
  await button(page, 'Threads').click();
  await button(page, /^archiver/).click();
  await expect(status(page)).toHaveText(/^\d{3} of 2,177/);
  await row(page, 'Functions', 'codec::compress').click();
  const inspector = { name: 'Selected function' };
  await expect(page.getByRole('complementary', inspector)).toContainText(/^codec::compress/);
  const samples = Number.parseInt(await status(page).innerText(), 10);
  const table = await rows(page, 'Functions').allTextContents();

  onDisk('evidence.html', await save(page, 'html'));
  const host = onDisk('ticket.html', '<iframe sandbox="allow-scripts" src="evidence.html" width="1270" height="700">');
  await page.goto(pathToFileURL(host).href);
  const report = page.frameLocator('iframe');
  await expect(report.locator('.status p')).toHaveText(new RegExp(`^${samples} samples`));
  await expect(report.locator('.recording')).toHaveText('evidence.html');
  await expect(report.locator('tr[aria-rowindex]')).toHaveText(table);
  await expect(report.getByRole('complementary', inspector)).toContainText(/^codec::compress/);
  expect(`${command(test.info().outputPath('evidence.html'))}`).toContain(`${samples} samples`);
});
