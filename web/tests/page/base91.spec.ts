import { expect, test } from '@playwright/test';
import { decodeBase91, encodeBase91 } from '../../src/engine/base91.mjs';

test('bytes of any length come back from base 91, which needs no escapes', () => {
  for (let length = 0; length < 300; length++) {
    for (const byte of [() => 0, () => 255, (_: unknown, i: number) => i * 167 + length]) {
      const bytes = Uint8Array.from({ length }, byte);
      const text = encodeBase91(bytes);
      expect(text).toMatch(/^[!#-;=-[\]-~]*$/);
      expect([...decodeBase91(text)]).toEqual([...bytes]);
    }
  }
});
