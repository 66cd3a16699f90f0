// Playwright drives only its own build of Firefox, so the distribution's is driven through WebDriver BiDi.
import { pathToFileURL } from 'node:url';
import { launch } from 'puppeteer-core';
import { findProgram } from '../support/browsers';
import { manyStacks, onDisk } from '../support/inputs';
import { command, exampleFiles, expect, pagePath, repoPath, test } from '../support/symdrop';

test('the main job runs in Firefox', async () => {
  test.slow();
  const executablePath = findProgram('FIREFOX', ['firefox-esr', 'firefox']);
  expect(executablePath, 'firefox-esr on PATH, or $FIREFOX').toBeDefined();
  const browser = await launch({ browser: 'firefox', executablePath, timeout: 120_000 });
  try {
    const page = await browser.newPage();
    const thrown: unknown[] = [];
    page.on('pageerror', (error) => thrown.push(error));
    await page.goto(`${pathToFileURL(pagePath)}#view=functions&recording=perf.data`);
    const files = [
      ...exampleFiles(),
      onDisk('streamed.folded', manyStacks(2000).repeat(100)),
      repoPath('web/tests/testdata/stacks.folded.xz'),
    ];
    const input = await page.evaluateHandle(() =>
      document.head.appendChild(Object.assign(document.createElement('input'), { type: 'file', multiple: true })),
    );
    await input.uploadFile(...files);
    await input.evaluate((input) => window.symdrop.add(input.files ?? []));

    for (const [recording, format] of [
      ['perf.data', 'jsonl'],
      ['perf.data', 'html'],
      ['streamed.folded', 'folded'],
      ['stacks.folded.xz', 'folded'],
    ] as const) {
      const text = await page.evaluate(
        async (format, recording) => (await window.symdrop.export(format, { recording })).text(),
        format,
        recording,
      );
      expect(
        text === `${command(`--format=${format}`, `--recording=${recording}`, ...files)}`,
        `${format} of ${recording}`,
      ).toBe(true);
    }
    await page.waitForFunction(() => {
      const table = document.getElementById('symdrop-root')?.shadowRoot?.querySelector('[role=grid]');
      return table?.textContent.includes('codec::');
    });
    expect(thrown).toEqual([]);
  } finally {
    await browser.close();
  }
});
