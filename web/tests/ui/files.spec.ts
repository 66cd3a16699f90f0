import { readFileSync } from 'node:fs';
import { containerRecording } from '../support/formats';
import { onDisk } from '../support/inputs';
import { add, command, downloaded, exampleFiles, exampleFolder, expect, open, test } from '../support/symdrop';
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
  status,
} from './workbench';

test('the first screen has commands, the collector and pickers', async ({ page }) => {
  await open(page);
  expect(await copied(page, button(page, 'Copy').first())).toBe('sudo perf record -a -g -- sleep 10');
  const script = await downloaded(page, () => button(page, 'Save collector script').click());
  expect(script).toEqual(command('--format=collector'));
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), button(page, 'Choose a folder').click()]);
  await chooser.setFiles(exampleFolder);
  await expect(status(page)).toHaveText(/^2,177 samples · 2\.18 s of cpu-clock/);
});

test('Modules says what is missing, and follows each drop', async ({ page }) => {
  await open(page, { fragment: 'view=modules' });
  await add(page, [examplePath('files/perf.data')]);
  const codec = rows(page, 'Modules').first();
  await expect(codec).toContainText(percent(perfCount({ module: 'libcodec.so' })));
  await expect(codec).toContainText(/libcodec\.so8a7580ac91a34668e9c95bcf4f1e0bcbffaa71d4noneDrop libcodec\.so/);
  await expect(button(page, '0.0% named')).toBeVisible();

  await add(page, [examplePath('files/libcodec.so')]);
  await expect(codec).toContainText('exported names only · by build-id, verifiedlibcodec.so');
  await add(page, exampleFiles());
  await expect(codec).toContainText(/lines.*libcodec\.so\.debug/);
  await expect(button(page, '74.5% named')).toBeVisible();
  await row(page, 'Modules', 'libc.so.6').click();
  await expect(page.getByRole('complementary')).toContainText('/usr/lib/x86_64-linux-gnu/libc.so.6');

  expect(await copied(page, button(page, 'Copy what is missing'))).toContain(
    'f87f3a7b85ecfce76226e7540bdc6dff59f799d7',
  );
  const script = await downloaded(page, () => button(page, 'Save debuginfod script').click());
  expect(script).toEqual(command('--format=debuginfod', exampleFolder));
});

test('two containers with one path are two modules, unnamed until a file is assigned', async ({ page }) => {
  const processes = [
    { cgroup: '/shop/billing', offset: 0x11e4, samples: 30 },
    { cgroup: '/shop/catalog', offset: 0x11e4, samples: 10 },
  ];
  await openFile(page, containerRecording(processes, 7), 'view=modules');
  await expect(page.getByRole('status').filter({ hasText: 'lost' })).toContainText('7');
  await add(page, [{ name: 'server', content: readFileSync(examplePath('files/libcodec.so')) }]);
  await expect(rows(page, 'Modules')).toHaveText([
    /^75\.0%.*server \(101\) in \S*billing.*none.*Assign the right file/,
    /^25\.0%.*server \(102\) in \S*catalog.*none.*Assign the right file/,
  ]);
  await page.getByLabel('Assigned file').selectOption('server');
  await expect(rows(page, 'Modules').first()).toContainText('assigned by you');
  await show(page, 'Functions');
  await expect(rows(page, 'Functions')).toHaveText([/^75\.0%.*codec::checksum/, /^25\.0%.*\+0x11e4/]);
  await page.getByLabel('Container or cgroup').selectOption({ index: 2 });
  await expect(status(page)).toHaveText(/^10 of 40 samples/);
});

test('a file of another build, or of no known kind, is explained where it is dropped', async ({ page }) => {
  const [wanted, other] = ['8a7580ac91a34668e9c95bcf4f1e0bcbffaa71d4', 'ff'.repeat(20)];
  const content = readFileSync(examplePath('files/libcodec.so'));
  content.write(other, content.indexOf(wanted, 0, 'hex'), 'hex');
  await openFile(page, readFileSync(examplePath('files/perf.data')));
  await add(page, [{ name: 'libcodec.so', content }]);
  const banner = page.locator('.banner').filter({ hasText: /another build|not a recording/ });
  await expect(banner).toHaveText([new RegExp(`^libcodec.so is of another build.*${other}.*${wanted}`)]);
  await expect(button(page, '0.0% named')).toBeVisible();
  await add(page, [{ name: 'photo.png', content: Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex') }]);
  const photo = banner.filter({ hasText: 'photo.png: It is not a recording' });
  await expect(photo).toBeVisible();
  await add(page, [examplePath('files/kallsyms')]);
  await expect(photo).toBeHidden();
});

test('every file is listed, a bad one with its cause, and one can be removed', async ({ page }) => {
  await openExample(page, 'view=files');
  await add(page, [{ name: 'cut.debug', content: readFileSync(examplePath('files/logmill.debug')).subarray(0, 30) }]);
  await expect(page.getByRole('alert')).toContainText('cut.debug: ');
  await expect(rows(page, 'Files')).toHaveCount(7);
  await expect(rows(page, 'Files').first()).toContainText('failedcut.debug');
  await expect(row(page, 'Files', 'logmill.debug')).toContainText(/^used.*c85e36c3d419ea55fc676c7cbb4cb9ed50fc1559/);
  await button(page, 'Remove logmill.debug').click();
  await show(page, 'Modules');
  await expect(row(page, 'Modules', 'logmill')).not.toContainText('logmill.debug');
});

test('5,000 files are listed without 5,000 rows', async ({ page }) => {
  await openExample(page, 'view=files');
  await page.evaluate(() =>
    window.symdrop.add(Array.from({ length: 5000 }, (_, i) => new File([`note ${i}`], `note-${1e4 + i}`))),
  );
  await expect(page.getByRole('heading', { name: '5,006 files, 6 used' })).toBeVisible();
  await page.getByRole('grid', { name: 'Files' }).press('End');
  await expect(row(page, 'Files', 'note-14999')).toBeInViewport();
  expect(await rows(page, 'Files').count()).toBeLessThan(200);
  await page.getByLabel('Find a file').fill('12345');
  await expect(rows(page, 'Files')).toHaveCount(1);
});

test('a second recording is announced, and either can be chosen', async ({ page }) => {
  await openExample(page);
  await add(page, examplePath('slow'));
  await expect(status(page)).toHaveText(/^2,177 samples/);
  await button(page, 'Open it').click();
  await expect(status(page)).toHaveText(/^4,423 samples/);
  await page.getByLabel('Recording').selectOption('perf.data');
  await expect(status(page)).toHaveText(/^2,177 samples/);
});

test('names that hold markup stay text, also in a saved report', async ({ page }) => {
  const hostile = `</script><img src=x onerror="document.title='owned'">&amp`;
  await open(page);
  await add(page, [{ name: '<b>bold<b>.txt', content: `main;${hostile} 3\nmain 1\n` }]);
  await point(page, 2, 0.2, hostile);
  await row(page, 'Functions', hostile).click();
  await button(page, 'Focus').click();
  await page.reload();
  await add(page, [{ name: '<b>bold<b>.txt', content: `main;${hostile} 3\nmain 1\n` }]);
  await expect(await point(page, 1, 0.9, hostile)).toContainText('Total100%');
  await show(page, 'Files');
  await expect(row(page, 'Files', '<b>bold<b>.txt')).toBeVisible();
  await expect(page.locator('img')).toHaveCount(0);

  await button(page, 'Export').click();
  const report = await downloaded(page, () => button(page, 'Save').click());
  await open(page, { path: onDisk('report.html', report) });
  await expect(page.getByRole('complementary').getByRole('heading').first()).toHaveText(hostile);
  await expect(page.locator('img')).toHaveCount(0);
});
