export function decodeBase64(text: string): Uint8Array<ArrayBuffer> {
  const native = Uint8Array as { fromBase64?(text: string): Uint8Array<ArrayBuffer> };
  if (native.fromBase64) return native.fromBase64(text);
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/** Does what fetch does with a data: URL in base64. build.mjs gives it to the zstd decoder. */
export async function fetchData(url: string): Promise<Response> {
  return new Response(decodeBase64(url.slice(url.indexOf(',') + 1)));
}
