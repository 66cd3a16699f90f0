// export.mjs FORMAT FOLDER: times the built page, from the files' arrival to the finished export.
// The benchmark in ../../bench reads the figures from standard error.
import { withPage } from './page.mjs';

const [format, folder] = process.argv.slice(2);
await withPage(folder, async ({ input, ready }) => {
  const figures = await input.evaluate(async (input, format) => {
    const started = performance.now();
    await window.symdrop.add(input.files);
    await window.symdrop.export(format);
    return { work: (performance.now() - started) / 1000, ...window.symdrop.memory() };
  }, format);
  console.error(JSON.stringify({ ready, ...figures }));
});
