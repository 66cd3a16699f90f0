// Playwright drives only its own builds of Firefox and WebKit, so the distribution's are driven through WebDriver.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { pathToFileURL } from 'node:url';
import { expect } from '@playwright/test';
import { launch } from 'puppeteer-core';
import { findProgram } from './browsers';

export interface Browser {
  open(path: string): Promise<unknown>;
  /** Hands files on disk to window.symdrop.add, or drops them on the page. */
  give(how: 'add' | 'drop', paths: string[]): Promise<unknown>;
  run<A, R>(script: (argument: A) => R, argument?: A): Promise<Awaited<R>>;
  close(): Promise<unknown>;
}

function makeInput() {
  return document.head.appendChild(Object.assign(document.createElement('input'), { type: 'file', multiple: true }));
}

async function handOver(how: string) {
  const input = document.querySelector('input') as HTMLInputElement;
  const dataTransfer = new DataTransfer();
  for (const file of input.files ?? []) dataTransfer.items.add(file);
  input.remove();
  if (how === 'add') await window.symdrop.add(input.files ?? []);
  else dispatchEvent(Object.assign(new Event('drop'), { dataTransfer }));
  await window.symdrop.files();
}

export async function firefox(): Promise<Browser> {
  const executablePath = findProgram('FIREFOX', ['firefox-esr', 'firefox']);
  expect(executablePath, 'firefox-esr on PATH, or $FIREFOX').toBeDefined();
  const browser = await launch({
    browser: 'firefox',
    executablePath,
    timeout: 120_000,
    defaultViewport: { width: 1280, height: 800 },
  });
  const page = await browser.newPage();
  return {
    open: (path) => page.goto(pathToFileURL(path).href),
    async give(how, paths) {
      await (await page.evaluateHandle(makeInput)).uploadFile(...paths);
      await page.evaluate(handOver, how);
    },
    run: (script, argument) => page.evaluate(`(${script})(${JSON.stringify(argument)})`) as never,
    close: () => browser.close(),
  };
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** WebKitGTK has no headless mode, so it gets a display of its own. */
export async function webkit(): Promise<Browser> {
  const path = findProgram('WEBKIT_DRIVER', ['WebKitWebDriver']);
  expect(path, 'WebKitWebDriver on PATH, or $WEBKIT_DRIVER').toBeDefined();
  const port = await freePort();
  const env = { ...process.env, WEBKIT_DISABLE_COMPOSITING_MODE: '1' };
  const driver = spawn('xvfb-run', ['-a', '-s', '-screen 0 1400x1000x24', `${path}`, `--port=${port}`], {
    detached: true,
    stdio: 'ignore',
    env,
  });
  const stop = () => process.kill(-(driver.pid as number));
  let address = `http://127.0.0.1:${port}/session`;
  async function send(command: string, body: object) {
    const response = await fetch(address + command, { method: 'POST', body: JSON.stringify(body) });
    const { value } = await response.json();
    if (!response.ok) throw new Error(`${command}: ${value.error}: ${value.message}`);
    return value;
  }
  try {
    await expect(() => fetch(`http://127.0.0.1:${port}/status`)).toPass({ timeout: 60_000 });
    address += `/${(await send('', { capabilities: { alwaysMatch: { timeouts: { script: 120_000 } } } })).sessionId}`;
  } catch (error) {
    stop();
    throw error;
  }
  const run: Browser['run'] = (script, argument) =>
    send('/execute/sync', { script: `return (${script})(arguments[0])`, args: [argument ?? null] });
  return {
    open: (file) => send('/url', { url: pathToFileURL(file).href }),
    async give(how, paths) {
      const [input] = Object.values(await run(makeInput));
      await send(`/element/${input}/value`, { text: paths.join('\n') });
      await run(handOver, how);
    },
    run,
    close: () => fetch(address, { method: 'DELETE' }).finally(stop),
  };
}
