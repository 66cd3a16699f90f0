// The page's text. The build writes symdrop.html with it, and the page rebuilds itself with it to save a report.

/**
 * @typedef {object} PageParts
 * @property {string} policy the Content-Security-Policy, with the hashes of the script and the style
 * @property {string} script
 * @property {string} payload JSON with the core and the examples
 */

/** Of all that the interface needs, browsers gained this last. */
export const oldBrowser = {
  lacks: '(color:light-dark(#000,#fff))',
  message: 'This browser is too old for symdrop, which needs Chrome or Edge 123, Firefox 120, Safari 17.5, or later.',
};

// The message is in the page's own text too, for a browser that cannot even parse the script.
export const pageStyle = [
  'html,body,#symdrop-root{height:100%;margin:0}html{color-scheme:light dark}',
  `@supports ${oldBrowser.lacks}{#symdrop-root>p{display:none}}`,
].join('');

const icon =
  "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E" +
  "%3Cpath fill='%23d55e00' d='M0 11h16v4H0z'/%3E%3Cpath fill='%23e69f00' d='M2 6h10v4H2zM4 1h5v4H4z'/%3E%3C/svg%3E";

/**
 * A script's tags must not be spelled out in the script that they enclose.
 * @param {string} tag
 * @param {string} attributes
 * @param {string} content
 */
function element(tag, attributes, content) {
  return `<${tag}${attributes}>${content}</${tag}>`;
}

/** @param {PageParts} parts */
export function pageText({ policy, script, payload }) {
  return [
    '<!doctype html>',
    '<html lang="en">',
    '<meta charset="utf-8">',
    `<meta http-equiv="Content-Security-Policy" id="symdrop-policy" content="${policy}">`,
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    '<title>symdrop</title>',
    `<link rel="icon" href="${icon}">`,
    element('style', '', pageStyle),
    `<div id="symdrop-root"><p>${oldBrowser.message}</p><noscript>symdrop needs JavaScript and WebAssembly.</noscript></div>`,
    element('script', ' type="application/x-symdrop-report" id="symdrop-report"', ''),
    element('script', ' type="application/zip" id="symdrop-symbols"', ''),
    element('script', ' type="application/json" id="symdrop-payload"', payload),
    element('script', ' id="symdrop-script"', script),
    '</html>\n',
  ].join('\n');
}
