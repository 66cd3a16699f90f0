// The page in a sandboxed iframe, and its postMessage protocol.
import { pathToFileURL } from 'node:url';
import type { Page } from '@playwright/test';
import { type Site, test } from '../support/server';
import { command, exampleFolder, expect, repoPath } from '../support/symdrop';

const stacks = 'server;main;secret_work 3\nserver;main;rest 1\n';

declare const heard: { symdrop: string; id?: string; blob?: Blob }[];

/** Opens a host with the page in its first frame, and a neighbour in its second. It keeps what it hears. */
async function host(page: Page, site: Site, query = ''): Promise<void> {
  site.pages.set(
    '/host.html',
    `<!doctype html><script>const heard = []; onmessage = ({ data }) => heard.push(data)</script>
    <iframe sandbox="allow-scripts" width="900" height="600" src="/dist/symdrop.html${query}"></iframe>
    <iframe srcdoc="neighbour" name="neighbour"></iframe>`,
  );
  await page.goto(`${site.origin}/host.html`);
  await page.waitForFunction(() => heard.length > 0);
  await request(page, { symdrop: 'add' }, stacks);
}

/** Sends a request from the parent, with a file if there is text, and returns the reply with its blob as text. */
function request(page: Page, message: object, text?: string): Promise<object> {
  return page.evaluate(
    async ([message, text]) => {
      const id = `request ${heard.length}`;
      frames[0]?.postMessage({ ...message, id, files: text && [new File([text], 'stacks.folded')] }, '*');
      while (heard.at(-1)?.id !== id)
        await new Promise((resolve) => addEventListener('message', resolve, { once: true }));
      return { ...heard.at(-1), id: undefined, blob: await heard.at(-1)?.blob?.text() };
    },
    [message, text] as const,
  );
}

const exportFolded = { symdrop: 'export', format: 'folded' };
const refusal = { symdrop: 'error', message: expect.stringContaining('exports are off') };

for (const scheme of ['file', 'http']) {
  test(`iframe.html drives the page over ${scheme}`, async ({ page, site }) => {
    const path = '/docs/examples/iframe.html';
    await page.goto(scheme === 'file' ? pathToFileURL(repoPath(path)).href : site.origin + path);
    await expect(page.locator('output')).toHaveText('Loaded');
    const frame = page.frameLocator('iframe');
    await expect(frame.getByRole('grid', { name: 'Functions' })).toContainText('parse_request');

    const entries = await page.evaluate(() => history.length);
    await frame.getByRole('navigation', { name: 'Views' }).getByRole('button', { name: 'Files' }).click();
    await expect(frame.getByRole('grid', { name: 'Files' })).toContainText('stacks.folded');
    expect(await page.evaluate(() => history.length)).toBe(entries);
  });
}

test('show applies again after the reader has gone elsewhere', async ({ page, site }) => {
  await host(page, site);
  const frame = page.frameLocator('iframe').first();
  await request(page, { symdrop: 'show', view: 'functions' });
  await frame.getByLabel('Search functions').fill('rest');
  await frame.getByRole('navigation', { name: 'Views' }).getByRole('button', { name: 'Files' }).click();
  await request(page, { symdrop: 'show', view: 'functions', search: null });
  await expect(frame.getByRole('grid', { name: 'Functions' })).toContainText('secret_work');
  await expect(frame.getByLabel('Search functions')).toHaveValue('');
});

test('by default, no message carries any data', async ({ page, site }) => {
  await host(page, site);
  expect(await request(page, exportFolded)).toEqual(refusal);
  expect(await request(page, { symdrop: 'dance' })).toEqual({ symdrop: 'error', message: 'unknown request "dance"' });
  expect(await request(page, { symdrop: 'add' })).toMatchObject({ symdrop: 'error' });
  const keys = await page.evaluate(() => heard.map((message) => Object.keys(message).sort().join()));
  expect(keys).toEqual(['symdrop,version', 'id,symdrop', ...Array(3).fill('id,message,symdrop')]);
});

test('?share gives exports to that origin alone, and tells the user', async ({ page, site }) => {
  await host(page, site, `?share=${site.origin}`);
  expect(await request(page, exportFolded)).toEqual({
    symdrop: 'done',
    blob: expect.stringContaining('main;secret_work 3\n'),
  });
  await expect(page.frameLocator('iframe').first().getByRole('alert')).toContainText('can read the results');

  await host(page, site, '?share=https://wiki.example');
  expect(await request(page, exportFolded)).toEqual(refusal);
});

test('only the parent is answered', async ({ page, site }) => {
  await host(page, site, '?share=*');
  await page.frame('neighbour')?.evaluate(() => {
    addEventListener('message', () => document.body.append(' answered'));
    parent.frames[0]?.postMessage(
      { symdrop: 'add', id: 'other', files: [new File(['a;b 1\na;c 1\n'], 'a.folded')] },
      '*',
    );
    parent.frames[0]?.postMessage({ symdrop: 'export', id: 'other', format: 'folded' }, '*');
  });
  expect(await request(page, exportFolded)).toMatchObject({ blob: expect.stringContaining('secret_work') });
  expect(await page.evaluate(() => heard.map(({ id }) => id))).not.toContain('other');
  await expect(page.frameLocator('[name=neighbour]').locator('body')).toHaveText('neighbour');
});

test('a saved report shows in an iframe with no script in the host', async ({ page, site }) => {
  site.pages.set('/report.html', command('--format=html', exampleFolder));
  site.pages.set(
    '/wiki.html',
    '<iframe sandbox="allow-scripts" width="900" height="600" src="report.html#view=functions"></iframe>',
  );
  await page.goto(`${site.origin}/wiki.html`);
  await expect(page.frameLocator('iframe').getByRole('grid', { name: 'Functions' })).toContainText('codec::');
});
