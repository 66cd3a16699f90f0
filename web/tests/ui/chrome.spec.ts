import { expect, test } from '../support/symdrop';
import { button, openExample, show } from './workbench';

test('help lists the keys, the version, the memory and the notices, and gives the focus back', async ({ page }) => {
  await openExample(page, 'search=codec');
  await button(page, 'Frames').focus();
  await page.keyboard.press('?');
  const help = page.getByRole('dialog', { name: 'Help' });
  await expect(help).toContainText('Search by regular expression');
  await expect(help).toContainText(/Versionsymdrop \S+,/);
  await expect(help).toContainText(/Peak memory\d+(\.\d+)? MiB/);
  await help.getByText('Third-party notices', { exact: true }).click();
  await expect(help.locator('pre')).toContainText('github.com/google/pprof');
  await page.keyboard.press('Escape');
  await expect(button(page, 'Frames')).toBeFocused();
  await expect(page.getByRole('searchbox')).toHaveValue('codec');
});

test('keys switch views and reach the search, where they are only text', async ({ page }) => {
  await openExample(page);
  await page.keyboard.press('3');
  await expect(page.getByRole('main', { name: 'Call tree' })).toBeVisible();
  await page.keyboard.type('/e1');
  await expect(page.getByRole('searchbox')).toHaveValue('e1');
  await expect(page).toHaveURL(/#view=tree&of=\w+&search=e1$/);
  await page.goBack();
  await expect(page.getByRole('searchbox')).toHaveValue('');
});

test('the theme follows the system until one is chosen', async ({ page }) => {
  await openExample(page);
  const app = page.locator('.app');
  await expect(app).toHaveCSS('background-color', 'rgb(255, 255, 255)');
  await page.emulateMedia({ colorScheme: 'dark' });
  await expect(app).toHaveCSS('background-color', 'rgb(23, 25, 29)');
  await page.keyboard.press('?');
  await button(page, 'Light').click();
  await expect(app).toHaveCSS('background-color', 'rgb(255, 255, 255)');
});

test('at 600 pixels every control of every view is in sight', async ({ page }) => {
  await page.setViewportSize({ width: 600, height: 600 });
  await openExample(page);
  for (const view of ['Flame graph', 'Functions', 'Call tree', 'Source', 'Compare', 'Modules', 'Files', 'Facts']) {
    await show(page, view);
    await expect(page.getByRole('main', { name: view })).toBeVisible();
    for (const control of await page.locator(':is(.header, .bar) :is(button, select, input):visible').all()) {
      await expect(control, view).toBeInViewport({ ratio: 0.98 });
    }
  }
});
