// bench.mjs FORMAT FOLDER: times the built page in Chromium, from the files' arrival to the finished export.
// The benchmark in ../bench reads the figures from standard error.
import { execFileSync } from 'node:child_process';
import { chromium } from '@playwright/test';

const [format, folder] = process.argv.slice(2);
const executablePath = process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
const browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
try {
  const page = await browser.newPage({ offline: true });
  await page.goto(new URL('../dist/symdrop.html', import.meta.url).href);
  const ready = await page.evaluate(() => window.symdrop.ready.then(() => performance.now() / 1000));
  const input = await page.evaluateHandle(() =>
    document.head.appendChild(Object.assign(document.createElement('input'), { type: 'file', webkitdirectory: true })),
  );
  await input.setInputFiles(folder);
  const figures = await input.evaluate(async (input, format) => {
    const started = performance.now();
    await window.symdrop.add(input.files);
    await window.symdrop.export(format);
    return { work: (performance.now() - started) / 1000, ...window.symdrop.memory() };
  }, format);
  console.error(JSON.stringify({ ready, ...figures }));
} finally {
  await browser.close();
}
