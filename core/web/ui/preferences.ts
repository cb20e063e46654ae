import { useEffect, useState } from "preact/hooks";
import { navigate, type Params } from "./address.tsx";

export type Language = "en" | "zh";
export type Theme = "light" | "dark";

/** Returns a stored value, or "". Browsers may refuse storage, and a page must still work. */
export function recall(storage: "localStorage" | "sessionStorage", name: string): string {
  try {
    return window[storage].getItem(`gust.${name}`) ?? "";
  } catch {
    return "";
  }
}

export function remember(storage: "localStorage" | "sessionStorage", name: string, value: string): void {
  try {
    window[storage].setItem(`gust.${name}`, value);
  } catch {
    // The value lasts until the page is left.
  }
}

export function prefer(name: "lang" | "theme", value: Language | Theme): void {
  remember("localStorage", name, value);
  navigate({ [name]: value }, "replace");
}

const darkSystem: MediaQueryList = matchMedia("(prefers-color-scheme: dark)");

/** Applies the address's language and theme, or else the last chosen, or else the system's. */
export function usePreferences(params: Params): { language: Language; theme: Theme } {
  const [dark, setDark] = useState(darkSystem.matches);
  useEffect(() => {
    darkSystem.onchange = () => setDark(darkSystem.matches);
  }, []);
  const language = (params.lang || recall("localStorage", "lang") || navigator.language).startsWith("zh") ? "zh" : "en";
  const chosen = params.theme || recall("localStorage", "theme");
  const theme = (chosen ? chosen === "dark" : dark) ? "dark" : "light";
  // Set while rendering, since charts read their colours from the document as they mount.
  document.documentElement.lang = language === "zh" ? "zh-Hans" : "en";
  document.documentElement.dataset.theme = theme;
  return { language, theme };
}
