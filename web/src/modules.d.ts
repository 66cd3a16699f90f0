declare module '*.css' {
  const text: string;
  export default text;
}

/** Supplied by build.mjs. */
declare module 'build:constants' {
  export const version: string;
  export const thirdPartyNotices: string;
  export const workerScript: string;
}

/** Supplied by build.mjs: the page's parts, which the embed script needs to save a report. */
declare module 'build:page' {
  export const policy: string;
  export const script: string;
  export const payload: string;
}

/** Go's own loader, from GOROOT. It defines the global Go. */
declare module 'build:wasm_exec' {}
