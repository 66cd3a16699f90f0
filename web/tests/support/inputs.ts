import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { deflateSync } from 'node:zlib';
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

/** Writes folded stacks that are large enough to be streamed in many buffers. */
export function streamedFile(): string {
  return onDisk('large.folded', manyStacks(2000).repeat(250));
}

/** Returns a perf.data with its records so many times over. */
export function repeatedRecording(data: Buffer, times: number): Buffer {
  const [start, size] = [40, 48].map((at) => Number(data.readBigUInt64LE(at))) as [number, number];
  const [head, tail] = [Buffer.from(data.subarray(0, start)), Buffer.from(data.subarray(start + size))];
  head.writeBigUInt64LE(BigInt(size * times), 48);
  // The table of features, which ends where the first of them starts, has their offsets.
  const features = Number(tail.readBigUInt64LE(0)) - start - size;
  for (let at = 0; at + 16 <= features; at += 16) {
    tail.writeBigUInt64LE(tail.readBigUInt64LE(at) + BigInt(size * (times - 1)), at);
  }
  return Buffer.concat([head, ...Array(times).fill(data.subarray(start, start + size)), tail]);
}

/** Returns a 64-bit ELF file with one section followed by padding, deflated, and moved to the end. */
export function withDeflatedSection(elf: Buffer, name: string, padding: Buffer): Buffer {
  const file = Buffer.from(elf);
  const number = (at: number) => Number(file.readBigUInt64LE(at));
  const headers = Array.from({ length: file.readUInt16LE(60) }, (_, i) => number(40) + 64 * i);
  const names = number((headers[file.readUInt16LE(62)] ?? 0) + 24);
  const header = headers.find(
    (at) => file.indexOf(`${name}\0`, names + file.readUInt32LE(at)) === names + file.readUInt32LE(at),
  );
  if (!header) throw new Error(`there is no ${name}`);
  const contents = Buffer.concat([
    file.subarray(number(header + 24), number(header + 24) + number(header + 32)),
    padding,
  ]);
  const words = (...values: number[]) => Buffer.from(BigUint64Array.from(values, BigInt).buffer);
  const stored = Buffer.concat([words(1, contents.length, 1), deflateSync(contents)]);
  const compressed = 0x800;
  words(number(header + 8) | compressed, 0, file.length, stored.length).copy(file, header + 8);
  return Buffer.concat([file, stored]);
}

/** Copies files into a folder of the test's own, as one customer would send them. */
export function folderOf(name: string, paths: string[]): string {
  return dirname(paths.map((path) => onDisk(`${name}/${basename(path)}`, readFileSync(path)))[0] ?? '');
}
