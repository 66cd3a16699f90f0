import { writeFileSync } from 'node:fs';
import { add, command, exampleFolder, expect, exported, open, repoPath, test } from '../support/symdrop';

test("the command's report opens with no other file, and can be saved again with its source", async ({
  page,
}, info) => {
  const [first, second] = [info.outputPath('first.html'), info.outputPath('second.html')];
  command('--format=html', '--with-source', '-o', first, exampleFolder, repoPath('testdata/example/src'));
  const requests: string[] = [];
  page.on('request', (request) => requests.push(request.url()));
  await open(page, { path: first });
  const samples = command('--format=jsonl', exampleFolder);
  expect((await exported(page, 'jsonl')).equals(samples)).toBe(true);
  expect(requests.filter((url) => !/^(blob|data):/.test(url))).toHaveLength(1);

  const [withSource, without] = [await exported(page, 'html', { source: true }), await exported(page, 'html')];
  expect(withSource.length - without.length).toBeGreaterThan(2000);
  writeFileSync(second, withSource);
  await open(page);
  await add(page, [second]);
  expect((await exported(page, 'jsonl')).equals(samples)).toBe(true);
});
