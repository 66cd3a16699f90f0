import { useScene } from '../context';

/** Lets the user say how far KASLR moved the kernel. */
export function SlideField() {
  const { engine, status, recording } = useScene();
  const choices = status.choices[recording] ?? {};
  function apply(input: HTMLInputElement) {
    if (!input.reportValidity()) return;
    const digits = input.value.trim().replace(/^0x/i, '');
    void engine.setChoices(recording, { ...choices, kernelSlide: digits ? `0x${digits}` : undefined });
  }
  return (
    <label class="field">
      Kernel slide
      <input
        type="text"
        class="code"
        size={18}
        placeholder="0x1e000000"
        pattern="\s*(0[xX])?[0-9a-fA-F]{1,16}\s*"
        title="The number in the log's “Kernel Offset” line, in hex. It overrides what the files say."
        spellcheck={false}
        defaultValue={choices.kernelSlide}
        onChange={(event) => apply(event.currentTarget)}
      />
    </label>
  );
}
