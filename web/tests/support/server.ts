import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { extname } from 'node:path';
import { test as base, repoPath } from './symdrop';

const mediaTypes: Record<string, string> = { '.html': 'text/html; charset=utf-8', '.js': 'text/javascript' };

export interface Site {
  origin: string;
  /** Served in place of the repository's files, by path. */
  pages: Map<string, string | Buffer>;
  /** The path of every request so far, WebSocket handshakes included. */
  requests: string[];
}

/** Adds a static host for the repository, on loopback. */
export const test = base.extend<{ site: Site }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  site: async ({}, use) => {
    const pages: Site['pages'] = new Map();
    const requests: string[] = [];
    const server = createServer((request, response) => {
      const pathname = new URL(request.url ?? '/', 'http://localhost').pathname.replace(/\/$/, '/index.html');
      requests.push(pathname);
      const content = pages.get(pathname) ?? (existsSync(repoPath(pathname)) && readFileSync(repoPath(pathname)));
      response.writeHead(content ? 200 : 404, {
        'content-type': mediaTypes[extname(pathname)] ?? 'application/octet-stream',
      });
      response.end(content || '');
    });
    await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
    await use({ origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, pages, requests });
    server.closeAllConnections();
    server.close();
  },
});
