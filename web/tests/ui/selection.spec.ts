// One selection serves every view and every key.
import { expect, test } from '../support/symdrop';
import { button, openExample, openFile, row, rows, selectedRows, show, status } from './workbench';

test('the row that a search highlights is the selection', async ({ page }) => {
  await page.setViewportSize({ width: 1800, height: 800 });
  await openExample(page, 'view=functions');
  const searchFor = async (text: string) => {
    await page.getByRole('searchbox').fill(text);
    await page.keyboard.press('Enter');
  };

  await test.step('f, h, s and Enter act on it, and Back undoes each', async () => {
    await row(page, 'Functions', 'codec::crc_byte').click();
    await searchFor('codec::compress');
    await expect(selectedRows(page, 'Functions')).toContainText('codec::compress');
    const outcomes = {
      f: button(page, /^Focus codec::compress/),
      h: button(page, /^Hide codec::compress/),
      s: page.locator('.listing h2', { hasText: 'codec::compress' }),
      Enter: page.locator('.listing h2', { hasText: 'codec::compress' }),
    };
    for (const [key, outcome] of Object.entries(outcomes)) {
      await page.keyboard.press(key);
      await expect(outcome, key).toBeVisible();
      await page.goBack();
      await expect(outcome, key).toBeHidden();
      await expect(page.getByRole('searchbox')).toHaveValue('codec::compress');
    }
    await page.keyboard.press('Escape');
  });

  await test.step('it stays selected in every view, and the keyboard stays with the view', async () => {
    for (const [key, table] of Object.entries({ 3: 'Call tree', 4: 'Functions' })) {
      await page.keyboard.press(key);
      await expect(selectedRows(page, table).first()).toContainText('codec::compress');
      await expect(page.getByRole('grid', { name: table })).toBeFocused();
    }
    await page.keyboard.press('2');
  });

  await test.step('the side panel ranks lines by self, and a line opens in Source', async () => {
    const panel = page.getByRole('complementary');
    const lines = panel.getByRole('region', { name: 'Lines' });
    await expect(lines).toContainText('by self');
    const hottest = await selectedRows(page, 'Functions').locator('td').last().innerText();
    await expect(lines.getByRole('button').first()).toContainText(hottest);
    const third = lines.getByRole('button').nth(2);
    const [, number = ''] = (await third.innerText()).split(':');
    await third.click();
    await expect(selectedRows(page, 'Source lines').locator('td').nth(2)).toHaveText(number);
    await page.goBack();
    await panel.getByRole('region', { name: 'Callers' }).getByRole('button').first().press('Enter');
    await expect(selectedRows(page, 'Functions')).toContainText('logmill::store_segment');
    await expect(selectedRows(page, 'Functions')).toBeInViewport();
    await expect(panel).toBeFocused();
  });

  await test.step('keys still work after a pick from a drop-down list', async () => {
    await page.getByLabel('Where samples were taken').focus();
    await page.getByLabel('Where samples were taken').selectOption('kernel');
    await expect(status(page)).toHaveText(/ of 2,177/);
    await page.keyboard.press('x');
    await expect(status(page)).toHaveText(/^2,177/);
  });

  await test.step('Self sorts beside the column of weights', async () => {
    await expect(page.getByRole('columnheader', { name: 'Own weight' })).toBeVisible();
    await button(page, 'Self').click();
    await expect(page.getByRole('columnheader', { name: 'Self' })).toHaveAttribute('aria-sort', 'ascending');
    await expect(rows(page, 'Functions').first().locator('td').first()).toHaveText('–');
  });
});

test('a search finds names as they are shown, and opens the call tree to them', async ({ page }) => {
  const scope = 'company::product::storage::engine::compaction::leveled::detail::BackgroundCompactionScheduler';
  const long = `${scope}::pickFiles(${'std::vector<std::pair<int, long>> const&, '.repeat(20)}int)`;
  const stacks = ['main;work 900', 'main;clock;now;[vdso]+0xa29 20', 'main;io;write;flush 20', `main;${long} 30`];
  await openFile(page, `${stacks.join('\n')}\n`, 'view=tree');
  const names = rows(page, 'Call tree').locator('.name');
  const shownAtFirst = ['main', 'work', /pickFiles/, 'clock', 'io'];
  await expect(names).toHaveText(shownAtFirst);

  await page.getByRole('searchbox').fill('[vdso]+0xa29');
  await expect(selectedRows(page, 'Call tree')).toContainText('[vdso]+0xa29');
  await expect(page.getByRole('search')).toContainText('2.1% match');
  await page.goBack();
  await expect(names).toHaveText(shownAtFirst);

  await test.step('opened branches survive Back, which undoes one step', async () => {
    await row(page, 'Call tree', 'io').getByRole('button').click();
    await row(page, 'Call tree', 'write').click();
    await show(page, 'Facts');
    await page.goBack();
    await expect(selectedRows(page, 'Call tree')).toContainText('write');
    await page.goBack();
    await expect(selectedRows(page, 'Call tree')).toContainText('work');
    await expect(row(page, 'Call tree', 'write')).toBeVisible();
    await page.goBack();
    await expect(names).toHaveText(shownAtFirst);
  });

  await test.step('a long name keeps its method, and leaves room for its callers', async () => {
    await page.setViewportSize({ width: 700, height: 700 });
    await names.filter({ hasText: 'pickFiles' }).click();
    const panel = page.getByRole('complementary');
    await expect(panel.getByRole('heading').getByText('::pickFiles', { exact: true })).toBeInViewport({ ratio: 0.99 });
    await expect(panel.getByRole('region', { name: 'Callers' }).getByRole('button')).toBeInViewport({ ratio: 0.99 });
  });
});
