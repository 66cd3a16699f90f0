// One customer's files never name another's recording, unless a build-id says that they are the same.
import { readFileSync } from 'node:fs';
import type { Page } from '@playwright/test';
import { folderOf, onDisk } from '../support/inputs';
import { add, exampleFiles, exampleFolder, expect, open, test } from '../support/symdrop';
import { banner, button, choose, codecCrash, examplePath, paste, row, rows, show, status } from './workbench';

const tabs = (page: Page) => page.getByRole('navigation', { name: 'Tickets' }).locator('button[aria-current]');

test('a second recording starts a ticket, which only build-ids cross until it is joined', async ({ page }) => {
  await open(page);
  await choose(page, exampleFolder);
  await paste(page, codecCrash);
  await expect(tabs(page)).toHaveText(['files', 'pasted.txt']);
  await expect(rows(page, 'Backtrace').first()).toContainText('libcodec.so');
  await expect(button(page, '0.0% named')).toBeVisible();
  await button(banner(page, 'starts a new ticket'), 'Join the tickets').click();
  await expect(row(page, 'Backtrace', 'codec::checksum')).toBeVisible();
  await expect(button(page, /^\d unverified$/)).toHaveAttribute('title', /libcodec\.so.*matched by name/);
  await expect(tabs(page)).toHaveCount(0);

  await choose(page, examplePath('slow'));
  await expect(status(page)).toHaveText(/^4,423 samples/);
  await expect(rows(page, 'Functions').first()).toContainText('logmill::Word::operator==');
  await expect(rows(page, 'Functions').filter({ hasText: 'vfs_' })).toHaveCount(0); // the kallsyms is the first ticket's
});

test('filters and the search stay with their recording', async ({ page }) => {
  await open(page);
  await choose(page, exampleFolder);
  await page.getByLabel('Process or thread').selectOption({ index: 2 });
  await page.getByRole('searchbox').fill('codec');
  await expect(status(page)).toHaveText(/^[\d,]+ of 2,177/);
  await choose(page, examplePath('slow'));
  await expect(status(page)).toHaveText(/^4,423 samples/);
  await expect(page.getByRole('searchbox')).toHaveValue('');
  await tabs(page).first().click();
  await expect(status(page)).toHaveText(/^[\d,]+ of 2,177/);
  await expect(page.getByRole('searchbox')).toHaveValue('codec');

  await page.reload();
  await choose(page, examplePath('slow'));
  await expect(status(page)).toHaveText(/^4,423 samples/);
});

test('a ticket and a folder go in one step with Undo, and two clicks remove one file', async ({ page }) => {
  await open(page, { fragment: 'view=files' });
  await choose(page, exampleFolder);
  await choose(page, examplePath('src'));
  await button(page, 'Remove src').click();
  await expect(page.getByRole('heading', { name: /^6 files/ })).toBeVisible();
  await button(page, 'Undo').click();
  await expect(page.getByRole('heading', { name: /^10 files/ })).toBeVisible();
  await button(page, 'Remove files/libcodec.so').dblclick({ delay: 100 });
  await expect(banner(page, 'Removed')).toContainText('files/libcodec.so');
  await expect(page.getByRole('heading', { name: /^9 files/ })).toBeVisible();

  await button(page, 'Close the ticket files').click();
  await expect(page.getByRole('heading', { name: 'Drop a recording and its symbols' })).toBeVisible();
  await button(page, 'Undo').click();
  await expect(status(page)).toHaveText(/^2,177 samples/);
});

test("the examples are labelled and fully named, and go when the user's files come", async ({ page }) => {
  await open(page);
  await button(page, 'Try an example').click();
  await expect(page.getByText('Example', { exact: true })).toBeVisible();
  await expect(button(page, /^(100|99\.\d)% named$/)).toBeVisible();
  await expect(page.locator('.banner')).toHaveCount(0);
  await paste(page, codecCrash);
  await expect(button(page, '0.0% named')).toBeVisible();
  await expect(page.getByText('Example', { exact: true })).toBeHidden();
  await expect(tabs(page)).toHaveCount(0);
});

test('the same recording dropped twice is one, and the Add menu closes', async ({ page }) => {
  await open(page);
  await choose(page, exampleFolder);
  await choose(page, folderOf('again', [examplePath('files/perf.data')]));
  await expect(banner(page, 'here already')).toContainText('files/perf.data');
  await expect(tabs(page)).toHaveCount(0);
  await expect(page.getByLabel('Recording', { exact: true })).toBeHidden();
  await expect(button(page, 'A folder…')).toBeHidden();
});

test("a baseline's warning shows in the comparison, with its name", async ({ page }) => {
  await open(page, { fragment: 'view=compare' });
  await choose(page, exampleFolder);
  const whole = readFileSync(examplePath('slow/perf.data'));
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), button(page, 'Choose files').click()]);
  await chooser.setFiles(onDisk('half.data', whole.subarray(0, whole.length / 2)));
  await expect(banner(page, 'The baseline')).toContainText(/half\.data: .*cut/);
});

test('each drop has one message, which goes when it no longer holds', async ({ page }) => {
  await open(page);
  await paste(page, 'It crashed again on Monday.');
  await expect(page.locator('.banner')).toHaveText([/pasted\.txt.*holds no stack/]);
  await paste(page, codecCrash);
  await expect(rows(page, 'Backtrace').first()).toBeVisible();
  await expect(banner(page, 'holds no stack')).toBeHidden();

  await choose(page, [onDisk('one.so', '')]);
  await choose(page, [onDisk('two.so', '')]);
  await expect(banner(page, 'empty')).toHaveText([/one\.so/, /two\.so/]);
  await choose(page, examplePath('src'));
  await expect(banner(page, 'source files')).toContainText('4 source files were added');
  await expect(banner(page, 'not a recording')).toBeHidden();
});

test('a click outside the paste dialog keeps its text', async ({ page }) => {
  await open(page);
  await button(page, 'Paste a trace').click();
  await page.getByRole('textbox', { name: 'Trace' }).fill('half a trace');
  await page.mouse.click(5, 400);
  await expect(page.getByRole('textbox', { name: 'Trace' })).toHaveValue('half a trace');
});

test("a ticket's crashes are listed, with the repeats of a stack grouped", async ({ page }) => {
  const oops = (time: string, name: string) =>
    ['BUG: kernel NULL pointer dereference, address: 0000000000000008', `RIP: 0010:${name}+0x10/0x80`, 'Call Trace:']
      .concat(' vfs_read+0x20/0x90', '---[ end trace 0000000000000000 ]---')
      .map((line) => `Mar  3 ${time} db1 kernel: ${line}\n`)
      .join('');
  const log = oops('09:15:01', 'pipe_read') + oops('10:00:00', 'tty_read') + oops('11:30:07', 'pipe_read');
  await open(page);
  await choose(page, [...exampleFiles(), onDisk('kern.log', log)]);
  await button(banner(page, '2 recordings were found'), 'List them').click();
  const listed = rows(page, 'Crashes and recordings');
  await expect(listed).toHaveText([/^2.*pipe_read.*NULL pointer.*09:15:01/, /^1.*tty_read/, /^1perf\.data.*crc_byte/]);
  await button(page, 'kern.log:7').click();
  await expect(rows(page, 'Backtrace').filter({ hasText: 'tty_read' })).toBeInViewport();
});

test('a symbol store serves every ticket, and is no source of recordings', async ({ page }) => {
  await open(page);
  await choose(page, exampleFolder, 'Add a symbol store');
  await expect(rows(page, 'Files')).toHaveText([/^storefiles.*A symbol store of 6 files/]);
  await add(page, examplePath('slow'));
  await expect(rows(page, 'Functions').first()).toContainText('logmill::Word::operator==');
  await paste(page, codecCrash);
  await expect(tabs(page)).toHaveCount(2);
  await expect(row(page, 'Backtrace', 'codec::checksum')).toBeVisible();
  await show(page, 'Files');
  await button(page, 'Remove files').click();
  await expect(button(page, '0.0% named')).toBeVisible();
});
