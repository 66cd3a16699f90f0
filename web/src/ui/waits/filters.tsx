import { useLayoutEffect, useRef } from 'preact/hooks';
import { useScene } from '../context';
import { type Option, Select } from '../parts/controls';

/** The controls that only some events have: the kind of wait, and a tracepoint's fields. */
export function EventFilters() {
  const { state, overview, event, go } = useScene();
  const { waitKinds = [] } = overview;
  const { fields = [] } = event;
  const amounts = fields.filter(({ unit }) => unit);
  const kinds = waitKinds.map(({ name, phrase }): Option => [name, `Only ${phrase}`]);
  if (['io', 'cpu'].every((wanted) => waitKinds.some(({ name }) => name === wanted)))
    kinds.push(['io,cpu', 'All but sleeping']);
  return (
    <>
      {event.waits && (waitKinds.length > 1 || state.wait) && (
        <Select
          label="Kind of wait"
          value={state.wait}
          options={[['', 'All waits'], ...kinds]}
          onChange={(wait) => go({ wait })}
        />
      )}
      {amounts.length > 0 && (
        <Select
          label="Weight"
          value={state.weight}
          options={[['', 'By samples'], ...amounts.map(({ name }): Option => [name, `By ${name}`])]}
          onChange={(weight) => go({ weight })}
        />
      )}
      {fields.length > 0 && (!event.waits || state.where) && <Where />}
    </>
  );
}

function Where() {
  const { state, event, go } = useScene();
  const { fields = [] } = event;
  const input = useRef<HTMLInputElement>(null);
  // Set only when it changes, so that a redraw leaves alone what is being typed.
  useLayoutEffect(() => {
    if (input.current) input.current.value = state.where ?? '';
  }, [state.where, event.name]);
  const example = fields.find(({ unit }) => unit === 'bytes') ?? fields.find(({ unit }) => unit) ?? fields[0];
  return (
    <>
      <input
        ref={input}
        class="conditions"
        list="field-names"
        aria-label="Conditions on fields"
        placeholder={`Where, as ${example?.name} ${example?.numeric ? '> 0' : '~ a*'}`}
        title={`Compare with = != < <= > >= or ~, and join with &&.\nFields: ${fields.map(({ name }) => name).join(', ')}`}
        spellcheck={false}
        onChange={({ currentTarget: { value } }) => {
          // A name that was picked from the list is only the start of a condition.
          if (!fields.some(({ name }) => name === value.trim())) go({ where: value.trim() });
        }}
      />
      <datalist id="field-names">
        {fields.map(({ name }) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </>
  );
}
