// What only the standalone page does: saved reports, the address bar, and what is packed inside.
import { readFileSync } from 'node:fs';
import type { Page } from '@playwright/test';
import { onDisk } from '../support/inputs';
import { add, command, exampleFolder, expect, exported, open, pagePath, repoPath, test } from '../support/symdrop';

const viewButton = (page: Page, name: string) =>
  page.getByRole('navigation', { name: 'Views' }).getByRole('button', { name });

test('a saved report opens itself, and can save itself again', async ({ page }) => {
  await open(page);
  await add(page, exampleFolder);
  const folded = `${await exported(page, 'folded')}`;
  const path = onDisk('report.html', await exported(page, 'html'));

  await open(page, { path, fragment: 'view=functions' });
  await expect(page.getByRole('grid', { name: 'Functions' })).toContainText('codec::');
  expect(`${await exported(page, 'folded')}`).toBe(folded);
  const again = await exported(page, 'html');
  const emptied = `${again}`.replace(/(id="symdrop-report">)[^<]+/, '$1');
  expect(emptied === readFileSync(pagePath, 'utf8'), 'it holds the page as it was built').toBe(true);
  expect(`${command('--format=folded', onDisk('again.html', again))}`).toBe(folded);
});

test('a damaged report says so, and the page still works', async ({ page }) => {
  const damaged = readFileSync(pagePath, 'utf8').replace('id="symdrop-report">', '$&not base64!');
  await open(page, { path: onDisk('report.html', damaged) });
  await expect(page.getByRole('alert')).toContainText('The report in this file is damaged');
  await add(page, exampleFolder);
  expect(`${await exported(page, 'folded')}`).toContain('codec::checksum');
});

test('the view is in the fragment, and Back and Forward bring it back', async ({ page }) => {
  await open(page);
  await add(page, exampleFolder);
  await viewButton(page, 'Modules').click();
  await expect(page).toHaveURL(/#view=modules&of=\w+$/);
  await viewButton(page, 'Files').click();
  await page.goBack();
  await expect(page.getByRole('grid', { name: 'Modules' })).toBeVisible();
  await page.goForward();
  await expect(page.getByRole('grid', { name: 'Files' })).toContainText('logmill.debug');
});

test("the page has the command's version, and carries the third-party notices", async ({ page }) => {
  await open(page);
  expect(`${command('--version')}`).toContain(await page.evaluate(() => window.symdrop.version));
  await page.keyboard.press('?');
  const notices = readFileSync(repoPath('THIRD_PARTY_NOTICES'), 'utf8');
  expect(notices).toContain('preact');
  expect(await page.getByRole('dialog').textContent()).toContain(notices.trim());
});

test('a browser that cannot run the core is told why', async ({ page }) => {
  await page.addInitScript(() => {
    WebAssembly.compileStreaming = () => Promise.reject(new Error('WebAssembly is turned off'));
  });
  await expect(open(page)).rejects.toThrow('WebAssembly is turned off');
  await expect(page.getByRole('alert')).toHaveText(/symdrop could not start: WebAssembly is turned off/);
});
