// The example site of docs/symbol-bundles.md, built by MkDocs itself, whose theme has keyboard shortcuts.
import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { relative } from 'node:path';
import { test } from '../support/server';
import { command, exampleFolder, expect, repoPath } from '../support/symdrop';
import { rows } from '../ui/workbench';

test('no key that is typed into a viewer reaches an MkDocs site', async ({ page, site }, info) => {
  const folder = info.outputPath('runbook');
  cpSync(repoPath('docs/examples/mkdocs'), folder, { recursive: true });
  cpSync(repoPath('dist/symdrop.js'), `${folder}/docs/symdrop.js`);
  cpSync(`${exampleFolder}/perf.data`, `${folder}/docs/healthy.data`);
  command('--format=symbols', '-o', `${folder}/docs/release.symbols.zip`, exampleFolder);
  execFileSync('mkdocs', ['build', '--quiet'], { cwd: folder });

  await page.route(
    (url) => url.origin !== site.origin && url.protocol !== 'blob:',
    (route) => route.abort(),
  );
  page.removeAllListeners('pageerror'); // the theme's own script fails without its highlighter, which it fetches
  const url = `${site.origin}/${relative(repoPath(), folder)}/site/profile/index.html`;
  await page.goto(url);
  await page.evaluate(() => {
    for (const type of ['keydown', 'keypress', 'keyup'])
      document.addEventListener(type, () => document.body.classList.add('heard'));
  });
  await page.locator('symdrop-viewer').getByRole('searchbox').click();
  await page.keyboard.type('compress|main?');
  await expect(rows(page, 'Functions').first()).toContainText('codec::compress');
  await page.getByRole('grid', { name: 'Functions' }).press('n');
  await page.keyboard.press('p');
  await expect(page.locator('body')).not.toHaveClass(/heard/);
  expect(page.url()).toBe(url);

  await page.getByRole('heading', { name: 'A healthy profile' }).click();
  await page.keyboard.press('p');
  await expect(page.getByRole('heading', { name: 'Name a backtrace' })).toBeVisible();
});
