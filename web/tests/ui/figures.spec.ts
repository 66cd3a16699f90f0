// What is counted on screen adds up, and what leaves the page says how it was chosen.
import { cpuProfile } from '../support/formats';
import { add, expect, test } from '../support/symdrop';
import { button, copied, openFile, row, rows, saveAs, scriptSample, show, status } from './workbench';

const libc = '/usr/lib/libc.so.6';
const twoThreads = [
  scriptSample('app 7/7', 1.0, ['parse', 'main']),
  scriptSample('app 7/7', 1.2, ['parse', 'main']),
  scriptSample('app 7/7', 1.4, ['print', 'main']),
  scriptSample('app 7/8', 1.6, ['print', 'work']),
  scriptSample('app 7/8', 2.1, [`memcpy ${libc}`, `start ${libc}`]),
].join('');

test('filters are accounted for on screen, in copies and in exports', async ({ page }) => {
  await openFile(page, twoThreads, 'view=functions&tracks=1');
  const threads = page.getByRole('region', { name: 'Timeline' }).getByRole('listitem');

  await test.step('a hidden module leaves a note', async () => {
    await row(page, 'Functions', 'memcpy').click();
    await expect(page.getByRole('complementary')).toContainText('libc.so.6');
    await button(page, 'Hide module').click();
    await expect(page.locator('.frameless')).toContainText('20.0%is in no row');
    expect(await copied(page, button(page, 'Copy'))).toMatch(/Filters: module libc.so.6 hidden.*20.0% is in no row/s);
    await page.keyboard.press('x');
  });

  await test.step('thread shares follow the time range, and a time past the end is refused', async () => {
    await expect(threads).toHaveText(['app 7 (2 threads) 100%', 'app 7 (main) 60.0%', 'app 8 40.0%']);
    const from = page.getByLabel('From second');
    await from.fill('5');
    await from.press('Enter');
    await expect(from).toHaveJSProperty('validationMessage', 'The recording ends at 1.100 s.');
    await expect(page).not.toHaveURL(/from=/);
    await from.fill('0.3');
    await from.press('Enter');
    await expect(threads).toContainText(['100%', '33.3%', '66.7%']);
    await button(page, 'Clear filters').click();
  });

  await test.step('copies and exports name the filters', async () => {
    await button(page, /^app 8/).click();
    await expect(status(page)).toHaveText(/^2 of 5 samples/);
    const heading = '2 of 5 samples of cpu-clock, 2 ms of 5 ms';
    expect(await copied(page, button(page, 'Copy'))).toContain(`${heading}. Filters: thread 8 (app).`);
    await page.getByRole('searchbox').fill('print');
    expect(await copied(page, button(page, 'Copy'))).toMatch(/^Filters: thread 8 \(app\).\nSearch: print\n/);
    await show(page, 'Modules');
    expect(await copied(page, button(page, 'Copy what is missing'))).toContain(`thread 8 (app)\nSelected   ${heading}`);
    const [top, text] = [await saveAs(page, 'top'), await saveAs(page, 'text')];
    expect([top.name, text.name]).toEqual(['input.thread-8-app.top.txt', 'input.thread-8-app.txt']);
    expect(`${text.content}`).toContain('Filters: thread 8 (app).');
  });

  await test.step('x also clears the charging of system code', async () => {
    await button(page, 'Frames').click();
    await page.getByLabel('Charge system headers').check();
    await expect(button(page, /^Hide system code/)).toBeVisible();
    await page.keyboard.press('x');
    await expect(page.locator('.chip')).toHaveCount(0);
  });
});

test('a comparison keeps its filters and figures when swapped, and its sort to itself', async ({ page }) => {
  await openFile(page, twoThreads, 'view=compare&tids=7');
  const event = 'cpu-clock/freq=299/';
  const healthy =
    scriptSample('app 3/3', 1, ['parse', 'main'], event) + scriptSample('app 3/3', 2, ['cache', 'main'], event);
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), button(page, 'Choose files').click()]);
  await chooser.setFiles({ name: 'healthy', mimeType: '', buffer: Buffer.from(healthy) });
  const change = row(page, 'Changes', 'parse').locator('td').first();
  await expect(change).toHaveText('+16.7');
  await expect(page.getByText('The baseline measures')).toBeHidden();
  await button(page, 'Swap').click();
  await expect(change).toHaveText('−16.7');
  await expect(status(page)).toHaveText(/^3 of 5 samples/);

  await button(page, 'Function').click();
  await expect(rows(page, 'Changes').locator('.name')).toHaveText(['cache', 'main', 'parse', 'print']);
  await row(page, 'Changes', 'cache').dblclick();
  await expect(page.getByRole('main', { name: 'Source' })).toContainText('Only the baseline has samples');
  await expect(rows(page, 'Functions').locator('.name')).toHaveText(['parse', 'print', 'main']);
});

test("a pprof file's samples are counted, and not its records", async ({ page }) => {
  const records = [
    { name: 'main.cache', samples: 1000 },
    { name: 'main.parse', samples: 343 },
  ];
  await openFile(page, cpuProfile(records));
  await expect(status(page)).toHaveText('1,343 samples · 13.4 s of cpu');
  await page.getByLabel('Event').selectOption('samples');
  await expect(status(page)).toHaveText('1,343 samples');

  await test.step('the export dialog says which events it leaves out, and where weights are lost', async () => {
    await button(page, 'Export').click();
    const dialog = page.getByRole('dialog');
    await dialog.getByLabel('Events to export').selectOption('All 2 events');
    await expect(dialog).not.toContainText('Left out');
    await dialog.getByRole('radio', { name: /^perf-script/ }).check();
    await expect(dialog).toContainText('perf-script holds one event. Left out: samples.');
    await expect(dialog).toContainText('ignores its period');
    await expect(dialog).not.toContainText('All of them');
  });
});

test('Source says when files tie, and when one is too short', async ({ page }) => {
  const trace =
    '#0  0x0000555555555139 in parse () at /build/src/util.c:30\n#1  0x0000555555555160 in main () at /build/main.c:9\n';
  await openFile(page, trace, 'view=source&search=parse');
  await add(page, [{ name: 'one/util.c', content: 'int a;\n' }]);
  await expect(page.getByRole('main')).toContainText(
    'too short to be the version that was built: it has 1 line, and line 30',
  );
  await add(page, [{ name: 'two/util.c', content: 'int b;\n' }]);
  await expect(page.getByRole('main')).toContainText(/util\.c and \S*util\.c fit this path equally well/);
});
