// The page asks for nothing, and its policy would stop it if it tried.
import { pathToFileURL } from 'node:url';
import { test } from '../support/server';
import { drag, exampleFiles, expect, exported, open, pagePath } from '../support/symdrop';

test('the whole job, over file://, makes no request and breaks no rule', async ({ page, context }) => {
  const requests: string[] = [];
  const complaints: string[] = [];
  context.on('request', (request) => requests.push(request.url()));
  page.on('console', (message) => complaints.push(message.text()));
  await open(page);
  await drag(page, exampleFiles());
  const views = page.getByRole('navigation', { name: 'Views' }).getByRole('button');
  await expect(views.first()).toBeVisible();
  for (const view of await views.all()) await view.click();
  expect(`${await exported(page, 'folded')}`).toContain('codec::checksum');
  await exported(page, 'html');
  expect(requests.filter((url) => !url.startsWith('blob:'))).toEqual([pathToFileURL(pagePath).href]);
  expect(complaints).toEqual([]);
});

test('a static host is asked for the page alone', async ({ page, site }) => {
  await page.goto(`${site.origin}/dist/symdrop.html`);
  await page.getByRole('button', { name: 'Try an example' }).click();
  expect(`${await exported(page, 'folded')}`).toContain('codec::checksum');
  expect(site.requests).toEqual(['/dist/symdrop.html']);
});

/** Runs in a page or a worker, and settles when each way of asking the test's server has ended. */
async function askServer(origin: string): Promise<void> {
  const ended = (target: EventTarget) =>
    new Promise((resolve) => {
      for (const type of ['load', 'error', 'close']) target.addEventListener(type, resolve);
    });
  const request = new XMLHttpRequest();
  const attempts = [
    () => fetch(`${origin}/fetch`, { mode: 'no-cors' }),
    () => [ended(request), request.open('GET', `${origin}/xhr`), request.send()][0],
    () => ended(new WebSocket(`${origin.replace('http', 'ws')}/socket`)),
    () => import(`${origin}/script`),
    () => new FontFace('probe', `url(${origin}/font)`).load(),
    () => typeof Image === 'function' && ended(Object.assign(new Image(), { src: `${origin}/image` })),
  ];
  await Promise.allSettled(attempts.map(async (attempt) => attempt()));
}

test('the policy binds the page and each of its workers', async ({ page, site }) => {
  site.pages.set('/open.html', '<!doctype html><link rel="icon" href="data:,">');
  await page.goto(`${site.origin}/open.html`);
  await page.evaluate(askServer, site.origin);
  expect(site.requests.splice(0).sort(), 'without the policy').toEqual([
    '/fetch',
    '/font',
    '/image',
    '/open.html',
    '/script',
    '/socket',
    '/xhr',
  ]);

  for (const url of [pathToFileURL(pagePath).href, `${site.origin}/dist/symdrop.html`]) {
    await page.goto(url);
    await page.evaluate(() => window.symdrop.ready);
    await expect.poll(() => page.workers().length).toBe(2);
    await page.evaluate(askServer, site.origin);
    for (const worker of page.workers()) await worker.evaluate(askServer, site.origin);
  }
  expect(site.requests).toEqual(['/dist/symdrop.html']);
});

test('no script but its own runs in the page', async ({ page }) => {
  await open(page);
  const ran = await page.evaluate(() => {
    document.body.append(Object.assign(document.createElement('script'), { text: 'document.title = "ran"' }));
    return document.title === 'ran';
  });
  expect(ran).toBe(false);
});
