// A saved report opens on what its author was looking at. That is an attribute of the page's root element.
import { type State, writeState } from './state';

const root = 'id="symdrop-root"';
const headSize = 32 << 10;

/** Filters are left out, since they have already chosen the report's samples. */
export async function withView(report: Blob, state: State, scrub: boolean): Promise<Blob> {
  const { inverted, sort, reverse, fullNames } = state;
  const view = ['functions', 'tree', 'source'].find((name) => name === state.view);
  // Both can name a customer's program or folder.
  const { search, selected }: State = scrub ? {} : state;
  const fragment = writeState({ view, search, selected, inverted, sort, reverse, fullNames });
  if (!fragment) return report;
  // The element comes before any data, and after ASCII only.
  const at = (await report.slice(0, headSize).text()).indexOf(root) + root.length;
  const attribute = ` data-view="${fragment.replaceAll('&', '&amp;')}"`;
  return new Blob([report.slice(0, at), attribute, report.slice(at)], { type: report.type });
}

/** The state that withView put into a file, if any. */
export async function savedView(file?: Blob): Promise<string | undefined> {
  const head = (await file?.slice(0, headSize).text()) ?? '';
  return new RegExp(`${root} data-view="([^"]*)"`).exec(head)?.[1]?.replaceAll('&amp;', '&');
}
