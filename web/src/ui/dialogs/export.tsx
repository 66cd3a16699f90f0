import { useEffect, useState } from 'preact/hooks';
import type { Format } from '../../engine/types';
import { useScene } from '../context';
import { baseName, count } from '../format';
import { useAnswer } from '../hooks';
import { Action, CopyButton, Dialog, Fields, Segments, Switch } from '../parts/controls';
import { save } from '../parts/transfer';
import { withView } from '../saved-view';
import { isFiltered, noFilters } from '../state';

/** These ask for files and hold no samples, so they are in the Modules view. */
const elsewhere = ['missing', 'debuginfod', 'collector'];

export function ExportDialog() {
  const { engine, state, recording, query, summary, event, openDialog } = useScene();
  const [formats, setFormats] = useState<Format[]>([]);
  useEffect(() => {
    engine.formats().then(setFormats, (error: Error) => engine.notify(error.message));
  }, [engine]);
  const offered = formats
    .filter(({ name }) => !elsewhere.includes(name))
    .sort((a, b) => Number(b.name === 'html') - Number(a.name === 'html'));
  const [chosen, setChosen] = useState('html');
  const [scope, setScope] = useState('filtered');
  const [scrub, setScrub] = useState(false);
  const [shortNames, setShortNames] = useState(false);
  const [source, setSource] = useState(false);

  const format = offered.find(({ name }) => name === chosen);
  const options = { recording, query: { ...query, ...(scope === 'all' && noFilters), shortNames } };
  const details = useAnswer('private', { recording });
  async function write(): Promise<Blob> {
    try {
      if (chosen !== 'html') return await engine.export(chosen, { ...options, scrub });
      return await withView(await engine.export(chosen, { ...options, scrub, source }), state, scrub);
    } catch (error) {
      openDialog(); // it would cover the message
      throw error;
    }
  }
  async function saveFile() {
    openDialog(); // it would cover the progress bar and Cancel
    save(await write(), `${scrub ? 'profile' : baseName(recording).replace(/\.[^.]*$/, '')}${format?.extension}`);
  }

  return (
    <Dialog title="Export">
      <div class="export">
        <fieldset class="formats">
          <legend>Format</legend>
          {offered.map(({ name, about }) => (
            <label key={name}>
              <input type="radio" name="format" checked={name === chosen} onChange={() => setChosen(name)} />
              <b>{name}</b>
              <span class="muted">{about}</span>
            </label>
          ))}
        </fieldset>
        <div class="options">
          <h3>Samples</h3>
          {isFiltered(state) ? (
            <Segments
              label="Samples"
              value={scope}
              options={[
                ['filtered', `As filtered (${count(summary?.samples ?? 0)})`],
                ['all', `All (${count(event.samples)})`],
              ]}
              onChange={setScope}
            />
          ) : (
            <p>All of them: no filter is set.</p>
          )}
          <Switch on={shortNames} onChange={setShortNames}>
            Shorten C++ and Rust names
          </Switch>
          <h3>Customer details that it may carry</h3>
          <section class={scrub ? 'private scrubbed' : 'private'} aria-label="Customer details">
            {details?.length === 0 && <p>None.</p>}
            <Fields
              fields={(details ?? []).map(({ kind, values, more }) => [
                kind,
                values.join(', ') + (more ? ` and ${count(more)} more` : ''),
              ])}
            />
          </section>
          <Switch on={scrub} onChange={setScrub}>
            Scrub these details. Function and file names stay.
          </Switch>
          {chosen === 'html' && (
            <Switch on={source} onChange={setSource}>
              Include the dropped source text of sampled files
            </Switch>
          )}
        </div>
      </div>
      <footer>
        {format && /^text\/(plain|csv)/.test(format.mediaType) && <CopyButton text={write} />}
        <Action kind="primary" disabled={!format} run={saveFile}>
          Save
        </Action>
      </footer>
    </Dialog>
  );
}
