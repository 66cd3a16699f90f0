import { coreDump } from '../support/formats';
import { add, expect, exported, open, test } from '../support/symdrop';
import { button, copied, examplePath, openFile, point, row, rows, show } from './workbench';

// The addresses are those of the example's kallsyms.
const oops = `[  12.000001] Call Trace:
[  12.000002]  [<ffffffff81d0c2f0>] ? 0xffffffff81d0c2f0
[  12.000003]  [<ffffffff817d0940>] 0xffffffff817d0940
`;

test('a pasted trace opens as the same text with names, and is copied', async ({ page }) => {
  await open(page);
  await add(page, [examplePath('files/kallsyms')]);
  await button(page, 'Paste a trace').click();
  await page.getByRole('textbox', { name: 'Trace' }).fill(oops);
  await button(page, 'Symbolize').click();
  await expect(rows(page, 'Backtrace')).toContainText([
    'Call Trace:',
    '[<ffffffff81d0c2f0>]',
    '_copy_to_iter inexact',
    '[<ffffffff817d0940>]',
    'vfs_read',
  ]);
  await expect(button(page, 'Flame graph')).toBeHidden();
  const text = await copied(page, button(page, 'Copy'));
  expect(text).toContain('vfs_read');
  expect(text).toBe((await exported(page, 'text')).toString());
});

test("the kernel's slide can be typed in", async ({ page }) => {
  await openFile(page, oops.replaceAll('ffffffff81', 'ffffffff9f'));
  const map = [
    'ffffffff81000000 T _text',
    'ffffffff817d0930 T vfs_read',
    'ffffffff817d0a00 T vfs_write',
    'ffffffff82000000 T _etext',
  ];
  await add(page, [{ name: 'System.map', content: `${map.join('\n')}\n` }]);
  await expect(rows(page, 'Backtrace').last()).toContainText('where the kernel was loaded is not known');
  await page.getByLabel('Kernel slide').fill('1e000000');
  await page.getByLabel('Kernel slide').press('Enter');
  await expect(row(page, 'Backtrace', 'vfs_read')).toBeVisible();
});

test('a trace with counts also has a flame graph', async ({ page }) => {
  await openFile(
    page,
    '@[\n    0xffffffff81d0c2f0\n    0xffffffff817d0940\n]: 30\n@[\n    0xffffffff817d0940\n]: 10\n',
  );
  await add(page, [examplePath('files/kallsyms')]);
  await expect(row(page, 'Backtrace', '_copy_to_iter')).toBeVisible();
  await show(page, 'Flame graph');
  await expect(await point(page, 2, 0.3, '_copy_to_iter')).toContainText('Total75.0%');
});

test('a core dump opens on its threads, the crashing one first, and says which file it needs', async ({ page }) => {
  await openFile(page, coreDump('/opt/logmill/lib/libcodec.so', 11, [0x11e4, 0x1188]));
  await expect(page.getByRole('region', { name: 'Cause' })).toContainText('SIGSEGV');
  await expect(rows(page, 'Backtrace').nth(1)).toContainText('#0 libcodec.so+0x11e4 its file was not dropped');
  await add(page, [examplePath('files/libcodec.so'), examplePath('files/libcodec.so.debug')]);
  await expect(rows(page, 'Backtrace')).toContainText([
    'Thread 501 (SIGSEGV)',
    '#0 codec::crc_byte inlined codec.cpp:12 libcodec.so',
    'codec::checksum codec.cpp:48',
    'The stack is cut here',
    'Thread 502',
  ]);
  await row(page, 'Backtrace', 'codec::checksum').click();
  await expect(page.getByText('#0 0x7f00000011e4 · codec.cpp:48')).toBeVisible();
});

test('text that is pasted on the page is offered as a trace', async ({ page }) => {
  await open(page);
  await page.evaluate((text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData('text/plain', text);
    dispatchEvent(new ClipboardEvent('paste', { clipboardData }));
  }, oops);
  await expect(page.getByRole('textbox', { name: 'Trace' })).toHaveValue(oops);
});
