// filters.mjs FOLDER FRAGMENT...: times each change of the view's state, such as space=user, until every pane is painted.
import { withPage } from './page.mjs';

/** Counts the page's questions to the core, and those that are still open. */
function watchCalls() {
  window.calls = { asked: 0, open: 0 };
  window.Worker = class extends Worker {
    constructor(url) {
      super(url);
      this.addEventListener('message', ({ data }) => data.type === 'reply' && window.calls.open--);
    }

    postMessage(message, transfer) {
      if (message.type === 'call') {
        window.calls.asked++;
        window.calls.open++;
      }
      super.postMessage(message, transfer);
    }
  };
}

async function show(fragment) {
  const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
  const started = performance.now();
  location.hash = fragment;
  for (;;) {
    do await pause(4);
    while (window.calls.open > 0);
    const { asked } = window.calls;
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    const painted = performance.now();
    await pause(300); // an answer may lead to another question
    if (window.calls.asked === asked) return Math.round(painted - started);
  }
}

const [folder, ...fragments] = process.argv.slice(2);
await withPage(
  folder,
  async ({ page, input }) => {
    await input.evaluate((input) => window.symdrop.add(input.files));
    await page.evaluate(show, 'view=flame');
    for (const fragment of fragments) console.log(`${await page.evaluate(show, fragment)} ms\t${fragment}`);
  },
  watchCalls,
);
