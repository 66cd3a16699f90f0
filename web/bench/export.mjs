// export.mjs FORMAT FOLDER [SWITCH...]: times the built page, from the files' arrival to the finished export.
// The benchmark in ../../bench reads the figures from standard error.
import { withPage } from './page.mjs';

const [format, folder, ...switches] = process.argv.slice(2);
const options = Object.fromEntries(switches.map((name) => [name, true]));
await withPage(folder, async ({ input, ready }) => {
  const figures = await input.evaluate(
    async (input, [format, options]) => {
      const started = performance.now();
      await window.symdrop.add(input.files);
      await window.symdrop.export(format, options);
      return { work: (performance.now() - started) / 1000, ...window.symdrop.memory() };
    },
    [format, options],
  );
  console.error(JSON.stringify({ ready, ...figures }));
});
