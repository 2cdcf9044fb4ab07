// Light or dark: the system's choice, unless the reader has made another.
import { byId } from "./dom.js";

const THEME_KEY = "memtrace-theme";

/** A browser may refuse storage to a page; the choice then lasts until a reload.
 * @template Value @param {(storage: Storage) => Value} use */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

/** @param {() => void} repaint */
export function followTheme(repaint) {
  const { dataset } = document.documentElement;
  const preference = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (preference.matches ? "dark" : "light");
  let chosen = withStorage((storage) => storage.getItem(THEME_KEY));
  const apply = () => {
    dataset.theme = chosen ?? systemTheme();
    repaint();
  };
  apply();
  preference.addEventListener("change", apply);
  byId("theme").addEventListener("click", () => {
    const other = dataset.theme === "dark" ? "light" : "dark";
    chosen = other === systemTheme() ? null : other;
    withStorage((storage) =>
      chosen ? storage.setItem(THEME_KEY, chosen) : storage.removeItem(THEME_KEY),
    );
    apply();
  });
}
