// Why it crashed, from the crash example.
import { onDisk } from '../support/inputs';
import { command, expect, open, test } from '../support/symdrop';
import { button, copied, examplePath, row, rows, saveAs } from './workbench';

test.beforeEach(async ({ page }) => {
  await open(page);
  await button(page, 'Try a crash').click();
});

test('the first screen has the cause, and a frame its variables, source and instructions', async ({ page }) => {
  const cause = page.getByRole('region', { name: 'Cause' });
  for (const text of ['Near-null pointer: SIGSEGV at 0xc', 'coupon->percent', 'mov 0xc(%rax),%eax'])
    await expect(cause).toContainText(text);
  await expect(page.getByRole('navigation', { name: 'Views' }).getByRole('button')).toHaveText([
    'Backtrace',
    'Modules',
    'Files',
    'Facts',
  ]);
  const panel = page.getByRole('complementary', { name: 'Selected frame' });
  await expect(panel).toContainText(/cents2490.*coupon0x0/);

  await row(page, 'Backtrace', 'shop::price_order').click();
  for (const name of ['order', 'items', '[1]']) await button(panel, name).click();
  await expect(panel).toContainText(/"cup".*cents650.*quantity4/);
  await panel.getByLabel('Global variable').fill('shop::today');
  await page.keyboard.press('Enter');
  await expect(panel.getByRole('region', { name: 'Globals' })).toContainText('171');
  await panel
    .getByRole('listitem')
    .filter({ hasText: /^coupon_code/ })
    .getByRole('button', { name: 'hex' })
    .click();
  await expect(panel.getByRole('region', { name: 'Memory' })).toContainText('53 50 52 49 4e 47 00');
  await button(panel, 'Instructions').click();
  await expect(rows(page, 'Instructions').filter({ hasText: '▶' })).toContainText(/call.*shop::price_item/);
  expect(await copied(page, button(page, 'Copy summary'))).toBe(
    `${command('--summary', '--short-names', examplePath('crash'))}`,
  );
});

test('variables are in a report only when asked for, and never in a scrubbed one', async ({ page }) => {
  const include = () => page.getByLabel("Include every frame's variables").check();
  const plain = await saveAs(page, 'html', () =>
    expect(page.getByRole('dialog')).toContainText('so they are left out'),
  );
  const asked = await saveAs(page, 'html', include);
  const scrubbed = await saveAs(page, 'html', async () => {
    await include();
    await page.getByLabel('Scrub these details').check();
  });
  for (const [name, { content }] of Object.entries({ plain, asked, scrubbed })) {
    const path = onDisk(`${name}.html`, content);
    expect(`${command('--format=jsonl', '--variables', path)}`.includes('teapot'), name).toBe(name === 'asked');
    await open(page, { path });
    await expect(page.getByRole('region', { name: 'Cause' })).toContainText('Near-null pointer');
    await expect(page.getByText('2490', { exact: true })).toHaveCount(name === 'asked' ? 1 : 0);
  }
});
