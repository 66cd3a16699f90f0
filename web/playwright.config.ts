import { defineConfig } from '@playwright/test';
import { chromiumOptions } from './tests/support/browsers';

export default defineConfig({
  testDir: 'tests',
  timeout: 90_000,
  expect: { timeout: 20_000 },
  forbidOnly: true,
  fullyParallel: true,
  workers: 2,
  reporter: 'list',
  use: { launchOptions: chromiumOptions(), viewport: { width: 1280, height: 800 } },
});
