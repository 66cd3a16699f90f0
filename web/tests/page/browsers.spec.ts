// The main job, tickets and reports in the browsers beside Chromium.
import { manyStacks, onDisk } from '../support/inputs';
import { type Browser, firefox, webkit } from '../support/other-browsers';
import { command, exampleFiles, expect, open, pagePath, repoPath, test } from '../support/symdrop';
import { codecCrash } from '../ui/workbench';

function screen(browser: Browser) {
  const text = () => document.getElementById('symdrop-root')?.shadowRoot?.textContent ?? '';
  return expect.poll(() => browser.run(text));
}

function click(browser: Browser, label: string) {
  return browser.run((label) => {
    const buttons = document.getElementById('symdrop-root')?.shadowRoot?.querySelectorAll('button') ?? [];
    const found = [...buttons].find((button) => [button.textContent, button.ariaLabel].includes(label));
    if (!found) throw new Error(`no button says ${label}`);
    found.click();
  }, label);
}

function exportOf(browser: Browser, format: string, recording: string): Promise<string> {
  return browser.run(async ({ format, recording }) => (await window.symdrop.export(format, { recording })).text(), {
    format,
    recording,
  });
}

async function mainJob(browser: Browser) {
  const files = [
    ...exampleFiles(),
    onDisk('streamed.folded', manyStacks(2000).repeat(100)),
    repoPath('web/tests/testdata/stacks.folded.xz'),
  ];
  await browser.open(pagePath);
  await browser.give('add', files);
  for (const [recording, format] of [
    ['perf.data', 'jsonl'],
    ['perf.data', 'html'],
    ['streamed.folded', 'folded'],
    ['stacks.folded.xz', 'folded'],
  ] as const) {
    const wanted = `${command(`--format=${format}`, `--recording=${recording}`, ...files)}`;
    expect((await exportOf(browser, format, recording)) === wanted, `${format} of ${recording}`).toBe(true);
  }
  await screen(browser).toContain('codec::crc_byte');
}

async function tickets(browser: Browser) {
  await browser.open(pagePath);
  await browser.give('drop', exampleFiles());
  await browser.give('drop', [onDisk('crash.txt', codecCrash)]);
  await screen(browser).toMatch(/0\.0% named.*crash\.txt starts a new ticket/);
  await click(browser, 'Join the tickets');
  await screen(browser).toMatch(/libcodec\.so\(\+0x11e4\).*codec::checksum/);
  await click(browser, 'Close the ticket perf.data');
  await screen(browser).toContain('Drop a recording and its symbols');
  await click(browser, 'Undo');
  await screen(browser).toContain('codec::crc_byte');
}

async function reports(browser: Browser) {
  const saved = `${command('--format=html', ...exampleFiles())}`;
  const path = onDisk('report.html', saved.replace('id="symdrop-root"', '$& data-view="view=tree&amp;inverted=1"'));
  await browser.open(path);
  await screen(browser).toMatch(/Where samples were taken, and below.*codec::crc_byte/);
  await browser.open(pagePath);
  await browser.give('drop', [path]);
  await screen(browser).toMatch(/Where samples were taken, and below.*codec::crc_byte/);
}

for (const [name, start] of Object.entries({ Firefox: firefox, WebKit: webkit })) {
  test(`the main job, tickets and reports in ${name}`, async () => {
    test.slow();
    const browser = await start();
    try {
      for (const scenario of [mainJob, tickets, reports]) await test.step(scenario.name, () => scenario(browser));
    } finally {
      await browser.close();
    }
  });
}

test('a browser that is too old is told which ones would do', async ({ page }) => {
  await page.addInitScript(() => Object.assign(CSS, { supports: () => false }));
  await open(page);
  await expect(page.getByRole('alert')).toContainText('Chrome or Edge 123, Firefox 120, Safari 17.5');
});
