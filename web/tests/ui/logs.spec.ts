// A log of many tasks is filtered, searched, copied and scrubbed.
import { onDisk } from '../support/inputs';
import { add, command, expect, test } from '../support/symdrop';
import { button, copied, examplePath, openFile, rows, saveAs, selectedRows } from './workbench';

const log = `[    1.000000] systemd[1]: Hostname set to <vault-9>.
[    2.000000] CIFS: Attempting to mount //files.acme.example/payroll
[    3.000000] audit: exe="backupd" comm="backupd"
[  183.000001] task:kthreadd        state:S stack:0     pid:2     ppid:0      flags:0x00004000
[  183.000002] Call Trace:
[  183.000003]  <TASK>
[  183.000004]  schedule+0x5a/0xd0
[  183.000005]  kthreadd+0x2bc/0x2d0
[  183.000006]  </TASK>
[  183.000007] task:billing         state:D stack:0     pid:77    ppid:1      flags:0x00004000
[  183.000008] Call Trace:
[  183.000009]  <TASK>
[  183.000010]  io_schedule+0x42/0x70
[  183.000011]  vfs_write+0xc7/0x3f0
[  183.000012]  </TASK>
`;

test("a thread filter and scrubbing take a log's other lines out", async ({ page }) => {
  await openFile(page, log);
  const reportText = async (choose?: () => Promise<void>) =>
    `${command('--format=text', onDisk('report.html', (await saveAs(page, 'html', choose)).content))}`;

  await test.step('only the chosen task is on screen, in Copy and in the report', async () => {
    await page.getByLabel('Process or thread').selectOption({ index: 1 });
    await expect(rows(page, 'Backtrace').last()).toHaveText('[6 lines are left out]');
    const screen = await page.getByRole('main').innerText();
    for (const text of [screen, await copied(page, button(page, 'Copy')), await reportText()]) {
      expect(text).toContain('kthreadd+0x2bc');
      expect(text).not.toMatch(/billing|vfs_write|vault-9/);
    }
    await button(page, 'Clear filters').click();
  });

  await test.step('the dialog shows what scrubbing keeps, which is all that is saved', async () => {
    let preview = '';
    const saved = await reportText(async () => {
      await page.getByLabel('Scrub these details').check();
      preview = await page.getByRole('region', { name: 'What is kept' }).innerText();
    });
    for (const text of [preview, saved]) {
      expect(text).toMatch(/\[3 lines are left out].*task:process-1 .* kthreadd\+0x2bc.* vfs_write\+0xc7/s);
      expect(text).not.toMatch(/vault-9|acme|payroll|backupd|billing/);
    }
  });

  await test.step('scrubbing stays on', async () => {
    await page.goBack();
    await button(page, 'Export').click();
    await expect(page.getByLabel('Scrub these details')).toBeChecked();
  });
});

test("a trace's frames are found by their file, and copied one to a line", async ({ page }) => {
  await openFile(
    page,
    '==7==ERROR: AddressSanitizer: SEGV\n    #0 0x7f00000011e4  (/opt/logmill/lib/libcodec.so+0x11e4)\n',
  );
  await add(page, [examplePath('files/libcodec.so'), examplePath('files/libcodec.so.debug')]);
  const frames = rows(page, 'Backtrace').filter({ hasText: 'codec.cpp' });
  await expect(frames).toHaveCount(2);

  const [first, last] = [await frames.first().boundingBox(), await frames.last().boundingBox()];
  if (!first || !last) throw new Error('the frames are not on screen');
  await page.mouse.move(first.x + 14, first.y + 10);
  await page.mouse.down();
  await page.mouse.move(last.x + last.width - 4, last.y + 10, { steps: 3 });
  await page.mouse.up();
  await page.context().grantPermissions(['clipboard-read']);
  await page.keyboard.press('ControlOrMeta+c');
  const lines = (await page.evaluate(() => navigator.clipboard.readText())).trim().split('\n');
  expect(lines).toEqual([expect.stringMatching(/crc_byte.*codec.cpp:12/), expect.stringMatching(/checksum.*:48/)]);

  await page.getByRole('searchbox').fill('codec.cpp:48');
  await expect(selectedRows(page, 'Backtrace').last()).toContainText('codec::checksum');
  await page.keyboard.press('Enter');
  await page.keyboard.press('s');
  await expect(selectedRows(page, 'Source lines')).toContainText('48');
});
