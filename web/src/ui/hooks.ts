import type { RefObject } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Answer, Args } from '../engine/types';
import type { Calls } from './api';
import { useScene, useShell } from './context';

/**
 * Asks Go a question, and again whenever the request or the files change. Nothing is asked without a request.
 * The last answer stays on show until the next comes, and a request that is overtaken while it waits is never sent.
 * A question that goes last is sent after the others of the same redraw.
 */
export function useAnswer<Q extends keyof Calls>(question: Q, request?: Args<Q>, last = false): Answer<Q> | undefined {
  const { engine, revision, report } = useShell();
  const [answer, setAnswer] = useState<Answer<Q>>();
  const asker = useRef<{ waiting?: Args<Q>; busy?: boolean; gone?: boolean }>({}).current;

  // Before the paint, so that the worker and this thread work side by side.
  useLayoutEffect(() => {
    asker.waiting = request;
    if (!request) report(asker);
    else if (last) queueMicrotask(askAll);
    else void askAll();

    async function askAll() {
      while (asker.waiting && !asker.busy && !asker.gone) {
        const next = asker.waiting;
        asker.waiting = undefined;
        asker.busy = true;
        try {
          setAnswer(await engine.call(question, next));
          report(asker);
        } catch (error) {
          const { name, message } = error as Error;
          if (name !== 'AbortError' && !asker.gone && !asker.waiting) {
            setAnswer(undefined);
            report(asker, message);
          }
        }
        asker.busy = false;
      }
    }
  }, [JSON.stringify(request), revision]);

  useEffect(
    () => () => {
      asker.gone = true;
      report(asker);
    },
    [],
  );
  return request && answer;
}

/**
 * Asks about the recording on show, with the filters that are set. The workbench's own questions go first:
 * their answers redraw the whole page, which then happens while the worker is still busy.
 */
export function useView<Q extends keyof Calls>(question: Q, request?: Args<Q>): Answer<Q> | undefined {
  const { recording, query } = useScene();
  return useAnswer(question, request && { recording, query, ...request }, true);
}

/** The size of an element inside its scroll bars. */
export function useSize(element: RefObject<HTMLElement | null>): { width: number; height: number } {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const target = element.current;
    if (!target) return;
    const measure = () => setSize({ width: target.clientWidth, height: target.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(target);
    measure();
    return () => observer.disconnect();
  }, []);
  return size;
}

/** Listens to an event with whatever the handler is at the time. */
export function useEvent<E extends Event>(target: EventTarget, type: string, handler: (event: E) => void): void {
  const latest = useRef(handler);
  latest.current = handler;
  useLayoutEffect(() => {
    const listener = (event: Event) => latest.current(event as E);
    target.addEventListener(type, listener);
    return () => target.removeEventListener(type, listener);
  }, [target, type]);
}

/** Runs the action that a key stands for, if any, and keeps the key from going further. */
export function runKey(event: KeyboardEvent, actions: Record<string, (() => void) | false | undefined>): void {
  const action = !event.ctrlKey && !event.metaKey && !event.altKey && actions[event.key];
  if (!action) return;
  event.preventDefault();
  event.stopPropagation();
  action();
}

/** Whether an event comes from somewhere that takes text. */
export function isTyping(event: Event): boolean {
  const [origin] = event.composedPath();
  return origin instanceof Element && origin.matches('textarea, input:not([type=checkbox], [type=radio])');
}

/** Sizes and clears a canvas, and returns a context that draws in CSS pixels. */
export function freshContext(canvas: HTMLCanvasElement | null, width: number, height: number) {
  if (!canvas) return null;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext('2d');
  context?.scale(devicePixelRatio, devicePixelRatio);
  return context;
}
