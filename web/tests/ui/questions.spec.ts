// Why it is slow: instructions, waits, and the weight by other things than functions.
import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { add, command, exampleFiles, expect, open, repoPath, test } from '../support/symdrop';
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
  scriptSample,
  selectedRows,
  show,
  status,
} from './workbench';

test('instructions and lines select each other, in either syntax', async ({ page }) => {
  await openExample(page, 'view=source&foldInlined=1');
  const selected = selectedRows(page, 'Instructions');
  await expect(selected).toContainText(/%[a-z].*codec\.cpp:12 .*crc_byte/);
  const hottest = await selected.textContent();
  await page.getByRole('grid', { name: 'Instructions' }).press('.');
  await expect(selected).not.toHaveText(`${hottest}`);
  await page.getByRole('grid', { name: 'Instructions' }).press('H');
  await expect(selected).toHaveText(`${hottest}`);
  await expect(page.locator('tr.of-line').first()).toBeVisible();
  await button(page, 'Intel').click();
  await expect(selected).not.toContainText(/%[a-z]/);
});

test('the hottest line stays in sight when the instructions open below it', async ({ page }) => {
  await page.setViewportSize({ width: 1320, height: 720 });
  await open(page);
  await button(page, 'Try an example').click();
  await show(page, 'Source');
  await expect(selectedRows(page, 'Instructions')).toBeVisible();
  await expect(rows(page, 'Source lines').filter({ hasText: '0xedb88320' })).toBeInViewport();
});

test('the weight is summed by thread, and a row becomes the filter', async ({ page }) => {
  await openExample(page, 'view=functions');
  await page.getByLabel('Sum by').selectOption('thread');
  const archiver = row(page, 'Weight by thread', 'archiver');
  await expect(archiver).toContainText(percent(perfCount({ thread: 'archiver' })));
  expect(await copied(page, button(page, 'Copy'))).toBe(
    `${command('--by=thread', '--short-names', ...exampleFiles())}`,
  );
  await archiver.dblclick();
  await expect(status(page)).toHaveText(new RegExp(`^${perfCount({ thread: 'archiver' })} of 2,177`));
  await expect(button(page, 'Copy calls')).toBeVisible();
  expect(await copied(page, button(page, 'Copy calls'))).toMatch(/Callers.*codec::checksum/s);
});

test('several recordings are shown as one', async ({ page }) => {
  await openExample(page);
  await add(page, examplePath('slow'));
  await page.getByLabel('Recording', { exact: true }).selectOption({ label: 'All 2 as one: * (perf.data)' });
  await expect(status(page)).toHaveText(/^6,600 samples/);
  await show(page, 'Compare');
  await expect(page.getByRole('heading', { name: 'Drop a recording to compare with' })).toBeVisible();
});

test('processes have roots, and recursion folds', async ({ page }) => {
  await openFile(
    page,
    scriptSample('db 7/7', 1, ['token', 'parse', 'expr', 'parse', 'main']) +
      scriptSample('web 8/8', 2, ['serve', 'main']),
  );
  await point(page, 1, 0.1, 'db 7');
  await page.getByText('Frames', { exact: true }).click();
  await page.getByLabel('A root for each process').uncheck();
  await page.getByLabel('Fold recursion').check();
  await page.keyboard.press('Escape');
  await expect(await point(page, 1, 0.9, 'main')).toContainText('Total100%');
  await point(page, 3, 0.45, 'token');
});

test('waits are shown by kind, with their wakers', async ({ page }, info) => {
  const folder = info.outputPath('stalls');
  mkdirSync(folder, { recursive: true });
  execFileSync('go', ['run', './web/tests/testdata/stalls', folder], { cwd: repoPath() });
  await open(page);
  await add(page, folder);
  await expect(page.getByLabel('Event')).toHaveValue('wall-time');
  await expect(page.getByRole('list', { name: 'Thread states' })).toContainText(/running.*processor.*I\/O.*sleeping/);
  await expect(await point(page, 1, 0.5, 'main')).toContainText('Off the processor56.0% · 560 ms');
  await page.getByLabel('Event').selectOption('off-cpu');
  await page.getByLabel('Kind of wait').selectOption('sleep');
  await expect(status(page)).toContainText('300 ms of off-cpu');
  const wakers = page.getByRole('region', { name: 'Woken by' });
  await wakers.getByText('writer 8').click();
  await expect(wakers).toContainText(/try_to_wake_up.*release_lock/);

  await page.getByLabel('Event').selectOption('sched:sched_switch');
  await page.getByLabel('Conditions on fields').fill('next_pid = 9');
  await page.keyboard.press('Enter');
  await expect(status(page)).toHaveText(/^1 of 5 samples/);
});
