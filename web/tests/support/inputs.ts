import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { test } from '@playwright/test';

/** Writes a file in the test's own folder, and returns its path. */
export function onDisk(name: string, content: string | Buffer): string {
  const path = test.info().outputPath(name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

/** Folded stacks that are all different, about 40 bytes each. */
export function manyStacks(count: number): string {
  return Array.from({ length: count }, (_, i) => `server;main;serve_${i % 97};handle_${i} ${1 + (i % 5)}\n`).join('');
}

/** Writes folded stacks that are too large for the worker to keep whole, so that it streams them. */
export function streamedFile(): string {
  return onDisk('large.folded', manyStacks(2000).repeat(250));
}

/** Copies files into a folder of the test's own, as one customer would send them. */
export function folderOf(name: string, paths: string[]): string {
  return dirname(paths.map((path) => onDisk(`${name}/${basename(path)}`, readFileSync(path)))[0] ?? '');
}
