// A release's symbols, built into the page or given to a viewer.
import { onDisk } from '../support/inputs';
import { test } from '../support/server';
import { command, exampleFolder, expect, open } from '../support/symdrop';
import { button, codecCrash, paste, row } from '../ui/workbench';

test('a page with a bundle built in names each backtrace that is pasted', async ({ page }) => {
  await open(page, { path: onDisk('logmill-2.4.html', command('--format=symbols-html', exampleFolder)) });
  await expect(page.getByText('This page has the symbols of')).toContainText(/libcodec\.so/);
  for (const text of [codecCrash, `Again:\n${codecCrash}`]) {
    await paste(page, text);
    await expect(row(page, 'Backtrace', 'codec::crc_byte')).toContainText('codec.cpp:12');
  }
  await expect(page.getByRole('navigation', { name: 'Tickets' }).getByRole('button', { name: /^pasted/ })).toHaveCount(
    2,
  );
});

test("a viewer's bundle serves each ticket", async ({ page, site }) => {
  site.pages.set('/logmill.symbols.zip', command('--format=symbols', exampleFolder));
  site.pages.set(
    '/host.html',
    '<script src="/dist/symdrop.js"></script><symdrop-viewer symbols="/logmill.symbols.zip">',
  );
  await page.goto(`${site.origin}/host.html`);
  await button(page, 'Paste a trace').click();
  for (const text of [codecCrash, `Again:\n${codecCrash}`]) {
    await page.getByRole('textbox', { name: 'Trace' }).fill(text);
    await button(page, 'Symbolize').click();
    await expect(row(page, 'Backtrace', 'codec::crc_byte')).toBeVisible();
    await page.getByText('Add', { exact: true }).click();
    await button(page, 'Paste a trace…').click();
  }
});
