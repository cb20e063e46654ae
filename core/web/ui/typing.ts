import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

interface Typing {
  /** This ref is for an input that has no value attribute. The browser owns its text, so no render can undo a keystroke. */
  input: RefObject<HTMLInputElement | null>;
  /** Replaces the text, and forgets what was typed but not yet reported. */
  replace(text: string): void;
}

/** Reports an input's text after a pause in the typing, or at Enter. An input method's unfinished text is left out. */
export function useTyping(onText: (text: string) => void, pauseMs = 0): Typing {
  const input = useRef<HTMLInputElement>(null);
  const timer = useRef(0);
  const listener = useRef(onText);
  listener.current = onText;
  const cancel = (): void => clearTimeout(timer.current);
  useLayoutEffect(() => {
    const element = input.current;
    if (!element) return;
    const reportAfter = (ms: number): void => {
      cancel();
      timer.current = setTimeout(() => listener.current(element.value), ms);
    };
    element.addEventListener("compositionstart", cancel);
    // Some browsers send no input event after this one.
    element.addEventListener("compositionend", () => reportAfter(pauseMs));
    element.addEventListener("input", (event) => (event as InputEvent).isComposing || reportAfter(pauseMs));
    element.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && reportAfter(0));
    return cancel;
  }, []);
  const replace = (text: string): void => {
    cancel();
    if (input.current) input.current.value = text;
  };
  return { input, replace };
}
