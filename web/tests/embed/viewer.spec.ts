// <symdrop-viewer> and the headless API, mostly through the examples in docs/examples.
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import type { Locator, Page } from '@playwright/test';
import { marked } from 'marked';
import type { SymdropViewerElement } from '../../src/embed/symdrop';
import { onDisk } from '../support/inputs';
import { type Site, test } from '../support/server';
import { command, exampleFiles, expect, repoPath } from '../support/symdrop';

const example = (name: string) => pathToFileURL(repoPath('docs/examples', name)).href;
const functions = (viewer: Locator) => viewer.getByRole('grid', { name: 'Functions' });
const files = '/testdata/example/files';

function exportOf(viewer: Locator, format: string): Promise<string> {
  return viewer.evaluate(
    async (viewer: SymdropViewerElement, format) => (await viewer.symdrop.export(format)).text(),
    format,
  );
}

async function host(page: Page, site: Site, body: string): Promise<Locator> {
  site.pages.set('/host.html', `<!doctype html><script src="/dist/symdrop.js"></script><body>${body}`);
  await page.goto(`${site.origin}/host.html`);
  return page.locator('symdrop-viewer');
}

test('plain.html: two viewers work apart, under the documented policy', async ({ page, site }) => {
  const complaints: string[] = [];
  page.on(
    'console',
    (message) => message.text().includes('Content Security Policy') && complaints.push(message.text()),
  );
  await page.goto(`${site.origin}/docs/examples/plain.html`);
  const [profile, empty] = [page.locator('#profile'), page.locator('#empty')];
  await expect(functions(profile)).toContainText('codec::');
  await empty.scrollIntoViewIfNeeded();
  await expect(empty.locator('.app')).toHaveAttribute('data-theme', 'dark');
  await expect(profile.locator('.app')).toHaveAttribute('data-theme', 'light');
  await empty.getByRole('button', { name: 'Try an example' }).click();
  await empty.getByRole('navigation', { name: 'Views' }).getByRole('button', { name: 'Modules' }).click();
  await expect(empty.getByRole('grid', { name: 'Modules' })).toContainText('libc.so.6');
  await expect(functions(profile)).toBeVisible();
  expect(page.url()).not.toContain('#');
  expect(complaints).toEqual([]);

  const policy = await page.locator('meta[http-equiv]').getAttribute('content');
  expect(readFileSync(repoPath('docs/embedding.md'), 'utf8')).toContain(policy);
});

test('inline.html: text and base64 load from file://', async ({ page }) => {
  await page.goto(example('inline.html'));
  await expect(page.locator('#text').getByRole('searchbox')).toHaveValue('parse');
  expect(await exportOf(page.locator('#text'), 'folded')).toContain('main;serve;parse_request 60\n');
  await page.locator('#binary').scrollIntoViewIfNeeded();
  await expect(functions(page.locator('#binary'))).toContainText(/75.*compress_block|compress_block.*75/);
});

test("a report opens on its author's view, except where an attribute chooses", async ({ page, site }) => {
  const view = 'id="symdrop-root" data-view="view=functions&amp;search=codec"';
  const report = command('--format=html', repoPath(`.${files}`)).toString();
  site.pages.set('/report.html', report.replace('id="symdrop-root"', view));
  const viewer = await host(page, site, '<symdrop-viewer src="report.html" view="tree"></symdrop-viewer>');
  await expect(viewer.getByRole('searchbox')).toHaveValue('codec');
  await expect(viewer.getByRole('main')).toHaveAttribute('aria-label', 'Call tree');
});

test('markdown.md: the viewer survives a Markdown renderer', async ({ page, site }) => {
  const html = await marked(readFileSync(repoPath('docs/examples/markdown.md'), 'utf8'));
  site.pages.set('/docs/examples/markdown.html', `<!doctype html>${html}`);
  await page.goto(`${site.origin}/docs/examples/markdown.html`);
  await expect(functions(page.locator('symdrop-viewer'))).toContainText('codec::');
});

test('headless.html: the API works with no viewer, and close ends its workers', async ({ page }) => {
  await page.goto(example('headless.html'));
  await page.getByLabel('Files').setInputFiles(exampleFiles());
  await expect(page.locator('pre')).not.toBeEmpty();
  expect(await page.locator('pre').textContent()).toBe(`${command('--format=top', ...exampleFiles())}`);
  await expect.poll(() => page.workers().length).toBe(0);
});

test('the API refuses what is no file, and work after close', async ({ page, site }) => {
  await host(page, site, '');
  const errors = await page.evaluate(async () => {
    const symdrop = new window.Symdrop();
    const wrong = await symdrop.add(['perf.data' as unknown as File]).catch((error) => error.name);
    await symdrop.ready;
    symdrop.close();
    const late = [symdrop.add([new File(['a;b 1\n'], 'stacks')]), symdrop.export('folded')];
    return [wrong, ...(await Promise.all(late.map((call) => call.catch((error) => error.name))))];
  });
  expect(errors).toEqual(['TypeError', 'AbortError', 'AbortError']);
});

test("a viewer saves the command's report, which another shows by URL or inline", async ({ page, site }) => {
  const symbols = exampleFiles()
    .map((path) => path.slice(repoPath().length - 1))
    .filter((url) => !url.endsWith('perf.data'));
  const viewer = await host(
    page,
    site,
    `<symdrop-viewer src="${files}/perf.data" symbols="${symbols.join(' ')}"></symdrop-viewer>`,
  );
  const report = await exportOf(viewer, 'html');
  expect(report === `${command('--format=html', ...exampleFiles())}`, 'the same bytes').toBe(true);

  site.pages.set('/report.html', report);
  const element = report.match(/<script type="application\/x-symdrop-report".*?<\/script>/s)?.[0];
  const viewers = await host(
    page,
    site,
    `<symdrop-viewer src="report.html"></symdrop-viewer><symdrop-viewer>${element}</symdrop-viewer>`,
  );
  await expect(viewers).toHaveCount(2);
  for (const each of await viewers.all())
    expect(await exportOf(each, 'folded')).toBe(`${command('--format=folded', ...exampleFiles())}`);
});

test('a viewer off screen fetches and starts nothing until it comes near', async ({ page, site }) => {
  const markup = `<symdrop-viewer view="functions" src="${files}/perf.data"></symdrop-viewer>`;
  const viewers = await host(page, site, `${markup}<p style="height:3000px"></p>${markup}`);
  const fetches = () => site.requests.filter((path) => path.endsWith('perf.data')).length;
  await expect(functions(viewers.first())).toContainText('libcodec.so');
  expect([page.workers().length, fetches()]).toEqual([2, 1]);
  await viewers.last().scrollIntoViewIfNeeded();
  await expect(functions(viewers.last())).toContainText('libcodec.so');
  expect([page.workers().length, fetches()]).toEqual([4, 2]);
});

test('attributes are live; a moved viewer keeps its files, and a removed one ends its workers', async ({
  page,
  site,
}) => {
  site.pages
    .set('/first.folded', 'main;first_work 1\nmain;rest 1\n')
    .set('/second.folded', 'main;second_work 1\nmain;rest 1\n');
  const viewer = await host(page, site, '<symdrop-viewer src="first.folded"></symdrop-viewer><main></main>');
  const set = (name: string, value: string) =>
    viewer.evaluate((e, [name, value]) => e.setAttribute(name, value), [name, value] as const);
  await expect(viewer.getByLabel('Flame graph').first()).toBeVisible();
  await set('view', 'functions');
  await set('search', 'work');
  await set('theme', 'dark');
  await expect(functions(viewer)).toContainText('first_work');
  await expect(viewer.getByRole('searchbox')).toHaveValue('work');
  await expect(viewer.locator('.app')).toHaveAttribute('data-theme', 'dark');
  await set('src', 'second.folded');
  await expect(functions(viewer)).toContainText('second_work');

  await viewer.evaluate((viewer) => document.querySelector('main')?.append(viewer));
  expect(await exportOf(viewer, 'folded')).toContain('second_work');
  expect(site.requests.filter((path) => path === '/second.folded')).toHaveLength(1);
  await viewer.evaluate((viewer) => viewer.remove());
  await expect.poll(() => page.workers().length).toBe(0);
});

test('a file that cannot be fetched is named, and the rest is shown', async ({ page, site }) => {
  const viewer = await host(
    page,
    site,
    `<symdrop-viewer view="functions" src="${files}/perf.data" symbols="gone.debug ${files}/libcodec.so.debug"></symdrop-viewer>`,
  );
  await expect(viewer.getByRole('alert')).toContainText('Could not fetch gone.debug: the server answered 404.');
  await expect(functions(viewer)).toContainText('codec::');

  const script = pathToFileURL(repoPath('dist/symdrop.js'));
  await page.goto(
    pathToFileURL(
      onDisk('host.html', `<script src="${script}"></script><symdrop-viewer src="perf.data"></symdrop-viewer>`),
    ).href,
  );
  await expect(page.getByRole('alert')).toContainText('put the data inline');
});

test('styles leak neither in nor out', async ({ page, site }) => {
  const styleOf = (locator: Locator) =>
    locator.evaluate((element) => {
      const { color, font, letterSpacing, textTransform, direction, padding, backgroundColor } =
        getComputedStyle(element);
      return { color, font, letterSpacing, textTransform, direction, padding, backgroundColor };
    });
  const viewer = await host(page, site, '<button class="app">Outside</button>');
  const outside = page.getByRole('button', { name: 'Outside' });
  const outsideAlone = await styleOf(outside);
  await page.evaluate(() => document.body.append(document.createElement('symdrop-viewer')));
  const inside = viewer.getByRole('button', { name: 'Try an example' });
  const insideAlone = await styleOf(inside);
  expect(await styleOf(outside)).toEqual(outsideAlone);

  const loud = 'color:red;font:italic 40px serif;letter-spacing:9px;text-transform:uppercase;direction:rtl;--ink:red';
  await page.addStyleTag({ content: `* {${loud}} button {padding:50px !important}` });
  expect(await styleOf(outside)).not.toEqual(outsideAlone);
  expect(await styleOf(inside)).toEqual(insideAlone);
});

test("a host's policy that forbids workers is explained", async ({ page, site }) => {
  const policy = `<meta http-equiv="Content-Security-Policy" content="script-src 'self' 'wasm-unsafe-eval'">`;
  site.pages.set(
    '/strict.html',
    `<!doctype html>${policy}<script src="/dist/symdrop.js"></script><symdrop-viewer></symdrop-viewer>`,
  );
  await page.goto(`${site.origin}/strict.html`);
  await expect(page.getByRole('alert')).toContainText('worker-src blob:');
});
