import { execFileSync } from 'node:child_process';
import { chromium } from '@playwright/test';

/** Opens the built page in a new Chromium, and calls `use` with it and a file input that holds the folder's files. */
export async function withPage(folder, use, initScript = () => {}) {
  const executablePath = process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
  const browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
  try {
    const page = await browser.newPage({ offline: true, viewport: { width: 1440, height: 900 } });
    await page.addInitScript(initScript);
    await page.goto(new URL('../../dist/symdrop.html', import.meta.url).href);
    const ready = await page.evaluate(() => window.symdrop.ready.then(() => performance.now() / 1000));
    const input = await page.evaluateHandle(() =>
      document.head.appendChild(
        Object.assign(document.createElement('input'), { type: 'file', webkitdirectory: true }),
      ),
    );
    await input.setInputFiles(folder);
    await use({ page, input, ready });
  } finally {
    await browser.close();
  }
}
