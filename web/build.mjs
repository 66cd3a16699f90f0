// Writes dist/symdrop.html, dist/symdrop.js and dist/symdrop.d.ts. The same sources and tools give the same bytes.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as zstd from '@bokuweb/zstd-wasm';
import * as esbuild from 'esbuild';
import { pageStyle, pageText } from './src/page/text.mjs';

const maxPageBytes = 4_500_000;

const root = fileURLToPath(new URL('..', import.meta.url));
const version = process.env.VERSION || 'devel';

function go(args, env = {}) {
  const stdio = ['ignore', 'pipe', 'inherit'];
  return execFileSync('go', args, { cwd: root, env: { ...process.env, ...env }, stdio, encoding: 'utf8' }).trim();
}

function sha256(data) {
  return createHash('sha256').update(data).digest('base64');
}

/** With gzip, which browsers unpack themselves, the page would be over its limit. */
function pack(data) {
  return Buffer.from(zstd.compress(data, 19)).toString('base64');
}

/** Packing the core takes seconds, so the last result is kept beside it. */
function packCore(path) {
  const [keptPath, key] = [
    `${path}.packed`,
    [path, 'web/package-lock.json'].map((file) => sha256(readFileSync(resolve(root, file)))).join(' '),
  ];
  const kept = existsSync(keptPath) ? readFileSync(keptPath, 'utf8').split('\n') : [];
  if (kept.length === 3 && kept[0] === key) return kept[1];
  const packed = pack(readFileSync(path));
  writeFileSync(keptPath, `${key}\n${packed}\n`);
  return packed;
}

function packExample(...folders) {
  const paths = folders
    .map((folder) => join(root, 'testdata/example', folder))
    .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)));
  return Object.fromEntries(paths.sort().map((path) => [basename(path), pack(readFileSync(path))]));
}

function buildPayload() {
  const [linked, wasm] = [join(root, 'build/linked.wasm'), join(root, 'build/symdrop.wasm')];
  const target = { GOOS: 'js', GOARCH: 'wasm' };
  go(['build', '-trimpath', '-buildvcs=false', '-ldflags=-w -buildid=', '-o', linked, './wasm'], target);
  go(['run', '-C', 'tools/reloop', '-buildvcs=false', '.', linked, wasm]);
  const examples = { profile: packExample('files', 'system', 'src'), crash: packExample('crash') };
  return JSON.stringify({ wasm: packCore(wasm), examples });
}

/** Serves "build:NAME" imports, which src/modules.d.ts declares, and style sheets as text. */
function inputs(modules) {
  return {
    name: 'inputs',
    setup(build) {
      build.onResolve({ filter: /^build:/ }, ({ path }) => ({ path: path.slice('build:'.length), namespace: 'build' }));
      build.onLoad({ filter: /./, namespace: 'build' }, ({ path }) =>
        typeof modules[path] === 'string'
          ? { contents: modules[path] }
          : { contents: JSON.stringify(modules[path]), loader: 'json' },
      );
      // zstddec fetches its own WebAssembly from a data: URL, which the policy forbids like any other.
      build.onLoad({ filter: /zstddec-stream\.mjs$/ }, ({ path }) => {
        const shim = `import { fetchData as fetch } from ${JSON.stringify(join(root, 'web/src/engine/base64.ts'))};`;
        return { contents: shim + readFileSync(path, 'utf8') };
      });
      build.onLoad({ filter: /\.css$/ }, async ({ path }) => {
        const { code } = await esbuild.transform(readFileSync(path), { loader: 'css', minify: true });
        return { contents: code, loader: 'text' };
      });
    },
  };
}

async function bundle(entry, modules) {
  const { outputFiles } = await esbuild.build({
    absWorkingDir: join(root, 'web'),
    entryPoints: [entry],
    plugins: [inputs(modules)],
    bundle: true,
    format: 'iife',
    target: 'es2023',
    minify: true,
    legalComments: 'none', // THIRD_PARTY_NOTICES is inside
    write: false,
  });
  return outputFiles[0].text;
}

function policyFor(script) {
  return [
    "default-src 'none'",
    `script-src 'sha256-${sha256(script)}' 'wasm-unsafe-eval'`,
    `style-src 'sha256-${sha256(pageStyle)}'`,
    'worker-src blob:',
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
  ].join('; ');
}

await zstd.init();
const payload = buildPayload();
const goLoader = readFileSync(join(go(['env', 'GOROOT']), 'lib/wasm/wasm_exec.js'), 'utf8');
const constants = {
  version,
  thirdPartyNotices: readFileSync(join(root, 'THIRD_PARTY_NOTICES'), 'utf8'),
  workerScript: await bundle('src/worker/main.ts', { wasm_exec: goLoader }),
};

const script = await bundle('src/page/main.ts', { constants });
if (/<\/script|<!--|[\r\0]/i.test(script)) throw new Error('an HTML parser would change or cut the script');
const parts = { policy: policyFor(script), script, payload };
const page = Buffer.from(pageText(parts));
if (page.length > maxPageBytes) throw new Error(`the page has ${page.length} bytes; the limit is ${maxPageBytes}`);

const embed = [
  `/*! symdrop ${version}, under the Apache License 2.0. Third-party notices are inside. */`,
  await bundle('src/embed/main.ts', { constants, page: parts }),
  'if (typeof module === "object") module.exports.Symdrop = globalThis.Symdrop;\n',
];

mkdirSync(join(root, 'dist'), { recursive: true });
writeFileSync(join(root, 'dist/symdrop.html'), page);
writeFileSync(join(root, 'dist/symdrop.js'), embed.join('\n'));
copyFileSync(join(root, 'web/src/embed/symdrop.d.ts'), join(root, 'dist/symdrop.d.ts'));
console.log(`dist/symdrop.html: ${page.length} bytes`);
