import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { LaunchOptions } from '@playwright/test';

/** The path in an environment variable, or else of the first of these programs on PATH. */
export function findProgram(variable: string, names: string[]): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter);
  return process.env[variable] || names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
}

/** Without a Chromium on PATH or in $CHROMIUM, Playwright looks for the one that it installs itself. */
export function chromiumOptions(...args: string[]): LaunchOptions {
  return {
    executablePath: findProgram('CHROMIUM', ['chromium', 'chromium-browser', 'google-chrome']),
    args: ['--disable-gpu', '--disable-quic', ...args],
  };
}
