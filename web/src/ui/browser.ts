import { oldBrowser } from '../page/text.mjs';

/** Returns a message to show in place of the interface, if this browser cannot draw it. */
export function refusal(): HTMLElement | undefined {
  if (CSS.supports(oldBrowser.lacks)) return undefined;
  const message = Object.assign(document.createElement('p'), { textContent: oldBrowser.message });
  message.setAttribute('role', 'alert');
  return message;
}
