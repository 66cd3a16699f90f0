// Writes THIRD_PARTY_NOTICES from the licence files of what is linked into the page and the command.
// With --check, it fails if the committed file differs instead.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const noticesPath = join(root, 'THIRD_PARTY_NOTICES');

const programs = [
  ['./wasm', 'js', 'wasm'],
  ['./cmd/symdrop', 'linux', 'amd64'],
  ['./cmd/symdrop', 'darwin', 'arm64'],
  ['./cmd/symdrop', 'windows', 'amd64'],
];

function go(args, env = {}) {
  return execFileSync('go', args, { cwd: root, env: { ...process.env, ...env }, encoding: 'utf8' }).trim();
}

function licences(folder) {
  const names = readdirSync(folder).filter((name) => /^(LICEN[CS]E|COPYING|NOTICE)(\.txt|\.md)?$/i.test(name));
  return names
    .sort()
    .map((name) => readFileSync(join(folder, name), 'utf8').replaceAll('\r', '').replace(/^\n+/, '').trimEnd());
}

/** Folders that may hold a licence, by import path: a linked package's own, and those above it in its module. */
function goFolders() {
  const format = '{{with .Module}}{{if not .Main}}{{.Path}}\t{{$.ImportPath}}\t{{$.Dir}}{{end}}{{end}}';
  const lines = programs.flatMap(([main, GOOS, GOARCH]) =>
    go(['list', '-deps', '-f', format, main], { GOOS, GOARCH }).split('\n'),
  );
  const folders = new Map();
  for (const line of lines.filter(Boolean)) {
    let [module, path, folder] = line.split('\t');
    for (; path !== module; path = posix.dirname(path), folder = dirname(folder)) folders.set(path, { folder });
    folders.set(module, { folder, required: true });
  }
  return [...folders].sort(([a], [b]) => (a < b ? -1 : 1));
}

function notices() {
  const { dependencies } = JSON.parse(readFileSync(join(root, 'web/package.json'), 'utf8'));
  const parts = [
    ['Go: its runtime, standard library and wasm_exec.js', { folder: go(['env', 'GOROOT']), required: true }],
    ...goFolders(),
    ...Object.keys(dependencies).map((name) => [
      `${name} (npm)`,
      { folder: join(root, 'web/node_modules', name), required: true },
    ]),
  ];
  const namesByText = new Map();
  for (const [name, { folder, required }] of parts) {
    const texts = licences(folder);
    if (required && texts.length === 0) throw new Error(`${name} has no licence file in ${folder}`);
    for (const text of texts) namesByText.set(text, [...(namesByText.get(text) ?? []), name]);
  }
  const rule = '='.repeat(80);
  const sections = [...namesByText].map(([text, names]) => `${rule}\n${names.join('\n')}\n${rule}\n\n${text}\n`);
  return ['The symdrop page, embed script and command contain the following software.\n', ...sections].join('\n');
}

if (!process.argv.includes('--check')) {
  writeFileSync(noticesPath, notices());
} else if (readFileSync(noticesPath, 'utf8') !== notices()) {
  console.error('THIRD_PARTY_NOTICES is out of date: run `node web/notices.mjs`');
  process.exitCode = 1;
}
