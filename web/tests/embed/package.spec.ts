import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { expect, repoPath, test } from '../support/symdrop';

const program = `
import { Symdrop } from 'symdrop';

async function main(): Promise<void> {
  const symdrop = new Symdrop();
  await symdrop.add([new File(['main;work 7\\nmain;rest 1\\n'], 'stacks.folded')]);
  const report: Blob = await symdrop.export('html', { scrub: false });
  const viewer = document.createElement('symdrop-viewer');
  viewer.setAttribute('view', 'functions');
  document.body.append(viewer);
  await viewer.symdrop.add([new File([report], 'report.html')]);
  // @ts-expect-error: the types are real
  symdrop.memory().unknown;
}
void main();
`;

test('the npm package, installed elsewhere, type-checks, imports on a server, and runs when bundled', async ({
  page,
}) => {
  const folder = mkdtempSync(join(tmpdir(), 'symdrop-package-'));
  const run = (file: string, ...args: string[]) =>
    execFileSync(file, args, { cwd: folder, encoding: 'utf8', stdio: 'pipe' });
  try {
    writeFileSync(join(folder, 'package.json'), '{"type":"module"}');
    const tarball = run('npm', 'pack', '--silent', repoPath()).trim();
    run('npm', 'install', '--offline', '--no-audit', `./${tarball}`);
    expect(readdirSync(join(folder, 'node_modules/symdrop'))).toEqual(
      expect.arrayContaining(['LICENSE', 'THIRD_PARTY_NOTICES']),
    );

    writeFileSync(join(folder, 'main.ts'), program);
    run(repoPath('web/node_modules/.bin/tsc'), '--strict', '--noEmit', '--module', 'nodenext', 'main.ts');
    expect(
      run('node', '--input-type=module', '-e', 'import { Symdrop } from "symdrop"; console.log(typeof Symdrop)'),
    ).toBe('function\n');

    await build({ absWorkingDir: folder, entryPoints: ['main.ts'], outfile: 'bundle.js', bundle: true, minify: true });
    writeFileSync(join(folder, 'index.html'), '<!doctype html><script src="bundle.js" defer></script>');
    await page.goto(pathToFileURL(join(folder, 'index.html')).href);
    await expect(page.getByRole('grid', { name: 'Functions' })).toContainText('87.5%');
  } finally {
    rmSync(folder, { recursive: true });
  }
});
