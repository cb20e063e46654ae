import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { type Language, prefer, type Theme } from "./preferences.ts";

interface ChoiceProps {
  name: string;
  label: string;
  value: string;
  options: [value: string, label: string][];
  onChange(value: string): void;
}

/** A row of radio buttons that looks like one switch. */
export function Choice({ name, label, value, options, onChange }: ChoiceProps): VNode {
  return (
    <fieldset class="choice" aria-label={label}>
      {options.map(([option, text]) => (
        <label key={option}>
          <input type="radio" name={name} value={option} checked={option === value} onChange={() => onChange(option)} />
          <span>{text}</span>
        </label>
      ))}
    </fieldset>
  );
}

interface DialogProps {
  title: string;
  closeLabel: string;
  onClose(): void;
  children: ComponentChildren;
}

/** A modal dialog, open for as long as it is rendered. */
export function Dialog({ title, closeLabel, onClose, children }: DialogProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} onClose={onClose} aria-label={title}>
      <h2>{title}</h2>
      {children}
      <button type="button" class="close" aria-label={closeLabel} onClick={() => dialog.current?.close()}>
        <Icon name="close" />
      </button>
    </dialog>
  );
}

interface PreferencesProps {
  language: Language;
  theme: Theme;
  labels: { otherLanguage: string; theme: string };
}

/** The buttons that switch the language and the theme. */
export function Preferences({ language, theme, labels }: PreferencesProps): VNode {
  return (
    <>
      <button type="button" id="language" class="quiet" onClick={() => prefer("lang", language === "en" ? "zh" : "en")}>
        {labels.otherLanguage}
      </button>
      <button
        type="button"
        id="theme"
        class="quiet"
        aria-label={labels.theme}
        onClick={() => prefer("theme", theme === "dark" ? "light" : "dark")}
      >
        <Icon name="theme" />
      </button>
    </>
  );
}

const icons = {
  gust: "M3 9h11a3 3 0 1 0-3-3M3 13h16a3 3 0 1 1-3 3M3 17h7",
  theme: "M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16zM12 4v16M12 8h6M12 12h8M12 16h6",
  close: "M6 6l12 12M18 6L6 18",
  left: "M15 5l-7 7 7 7",
  right: "M9 5l7 7-7 7",
  down: "M6 9l6 6 6-6",
};

export function Icon({ name }: { name: keyof typeof icons }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={icons[name]} />
    </svg>
  );
}
