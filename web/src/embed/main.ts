// The entry of symdrop.js.
import * as page from 'build:page';
import { Assets } from '../engine/assets';
import { Engine } from '../engine/engine';
import { Api } from './api';
import { defineViewer } from './viewer';

const assets = new Assets(page);

class Symdrop extends Api {
  constructor() {
    super(new Engine(assets));
  }
}

Object.assign(globalThis, { Symdrop });

// A site generator may import this script on a server, and a page may load it twice.
if (typeof customElements !== 'undefined' && !customElements.get('symdrop-viewer')) defineViewer(assets);
