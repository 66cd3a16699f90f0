// Ways to drive the page as a person does, and what perf itself says of the example.
import { readFileSync } from 'node:fs';
import type { Locator, Page } from '@playwright/test';
import { add, exampleFiles, expect, open, repoPath } from '../support/symdrop';

export function examplePath(...parts: string[]): string {
  return repoPath('testdata/example', ...parts);
}

interface Where {
  thread?: string;
  module?: string;
  /** A part of the mangled name. */
  symbol?: string;
}

/** How many of a recording's samples perf puts there. */
export function perfCount({ thread = '', module = '', symbol = '' }: Where = {}, recording = 'files'): number {
  return readFileSync(examplePath('expected', `${recording}.self.tsv`), 'utf8')
    .trim()
    .split('\n')
    .map((line) => line.split('\t'))
    .filter((row) => row[1]?.includes(thread) && row[2]?.includes(module) && row[3]?.includes(symbol))
    .reduce((sum, [samples]) => sum + Number(samples), 0);
}

export function percent(part: number, whole = perfCount()): string {
  return `${((part / whole) * 100).toFixed(part < whole / 100 ? 2 : 1)}%`;
}

export async function openExample(page: Page, fragment = ''): Promise<void> {
  await open(page, { fragment });
  await add(page, exampleFiles());
  await expect(page.getByRole('navigation', { name: 'Views' })).toBeVisible();
}

/** Opens the page on a made-up file, such as folded stacks or a trace. */
export async function openFile(page: Page, content: string | Buffer, fragment = ''): Promise<void> {
  await open(page, { fragment });
  await add(page, [{ name: 'input', content }]);
  await expect(page.getByRole('navigation', { name: 'Views' })).toBeVisible();
}

export function button(within: Page | Locator, name: string | RegExp): Locator {
  return within.getByRole('button', { name, exact: true });
}

export async function show(page: Page, view: string): Promise<void> {
  await page.getByRole('navigation', { name: 'Views' }).getByRole('button', { name: view }).click();
}

export function rows(page: Page, table: string): Locator {
  return page.getByRole('grid', { name: table }).locator('tr[aria-rowindex]');
}

export function row(page: Page, table: string, name: string): Locator {
  return rows(page, table).filter({ has: page.getByText(name, { exact: true }) });
}

/** The line that says how many samples pass the filters. */
export function status(page: Page): Locator {
  return page.locator('.status p');
}

export function flame(page: Page): Locator {
  return page.locator('canvas[aria-label="Flame graph"]');
}

/** Moves the pointer to the flame graph's box at a depth and a part of its width, once that box says the text. */
export async function point(page: Page, depth: number, across: number, text: string): Promise<Locator> {
  const tooltip = page.getByRole('tooltip');
  await expect(async () => {
    const { x = 0, y = 0, width = 0 } = (await flame(page).boundingBox()) ?? {};
    await page.mouse.move(x + across * width, y + depth * 19 + 9, { steps: 2 });
    await expect(tooltip).toContainText(text, { timeout: 300 });
  }).toPass({ timeout: 20_000 });
  return tooltip;
}

export async function copied(page: Page, copyButton: Locator): Promise<string> {
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
  const read = () => page.evaluate(() => navigator.clipboard.readText());
  await page.evaluate(() => navigator.clipboard.writeText('nothing yet'));
  await copyButton.click();
  await expect.poll(read).not.toBe('nothing yet');
  return read();
}

/** Saves a format from the export dialog, after making further choices in it. */
export async function saveAs(page: Page, format: string, choose?: () => Promise<void>) {
  await button(page, 'Export').click();
  await page.getByRole('radio', { name: new RegExp(`^${format} `) }).check();
  await choose?.();
  const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Save').click()]);
  return { name: download.suggestedFilename(), content: readFileSync(await download.path()) };
}

export function selectedRows(page: Page, table: string): Locator {
  return rows(page, table).and(page.locator('[aria-selected=true]'));
}

/** One sample as perf script prints it. The frames are leaf first, each as "function" or "function module". */
export function scriptSample(who: string, second: number, frames: string[], event = 'cpu-clock'): string {
  const lines = frames.map((frame) => {
    const [name = '', module = '/opt/app'] = frame.split(' ');
    const address = [...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 0xfffff, 1);
    return `\t${address.toString(16)} ${name}+0x10 (${module})\n`;
  });
  return `${who} ${second.toFixed(6)}: 1000000 ${event}:\n${lines.join('')}\n`;
}

/** Chooses files or one folder through the page's own buttons, and waits for the work. */
export async function choose(page: Page, files: string | string[], entry?: string): Promise<void> {
  const isFolder = typeof files === 'string';
  const menu = page.getByText('Add', { exact: true });
  await expect(menu.or(button(page, 'Paste a trace'))).toBeVisible();
  const hasRecording = await page.evaluate(async () => (await window.symdrop.files()).some((file) => file.recording));
  if (hasRecording) await menu.click();
  const usual = hasRecording ? ['Files…', 'A folder…'] : ['Choose files', 'Choose a folder'];
  const picker = button(page, entry ?? usual[Number(isFolder)] ?? '');
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), picker.click()]);
  await chooser.setFiles(files);
  await page.evaluate(() => window.symdrop.files());
}

export async function paste(page: Page, text: string): Promise<void> {
  await page.evaluate((text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData('text/plain', text);
    dispatchEvent(new ClipboardEvent('paste', { clipboardData }));
  }, text);
  await button(page, 'Symbolize').click();
}

export function banner(page: Page, text: string | RegExp): Locator {
  return page.locator('.banner').filter({ hasText: text });
}

/** A crash in the example's library, as glibc prints it: without a build-id. */
export const codecCrash =
  '/opt/logmill/lib/libcodec.so(+0x11e4)[0x7f00000011e4]\n/lib/libc.so.6(+0x9999)[0x7f1000009999]\n';
